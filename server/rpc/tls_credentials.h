#pragma once

#include <memory>

#include "server/rpc/authenticator.h"

namespace grpc {
class ServerCredentials;
}

namespace cytomill {

// Each handshake takes the certificates that `authenticator` has at that time, so it must outlive
// the server. With no certificate, connections are not encrypted.
std::shared_ptr<grpc::ServerCredentials> credentials_for(const Authenticator& authenticator);

}  // namespace cytomill
