// gRPC's C++ API can change certificates only by watching files, which it does not check. Its C API
// asks a function before each handshake.

#include "server/rpc/tls_credentials.h"

#include <grpc/grpc_security.h>
#include <grpcpp/grpcpp.h>
#include <grpcpp/security/server_credentials.h>
#if __has_include(<grpc/credentials.h>)
#include <grpc/credentials.h>
#endif

#include <string>
#include <utility>

namespace cytomill {
namespace {

// gRPC calls it for one handshake at a time.
class CertificateSource {
 public:
  explicit CertificateSource(const Authenticator& authenticator) : authenticator_(authenticator) {}

  // The caller owns them, and they refer to this object.
  grpc_server_credentials* make_credentials() {
    const auto clients = authenticator_.tls()->client_authorities.empty()
                             ? GRPC_SSL_DONT_REQUEST_CLIENT_CERTIFICATE
                             : GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY;
    return grpc_ssl_server_credentials_create_with_options(
        grpc_ssl_server_credentials_create_options_using_config_fetcher(clients, fetch, this));
  }

 private:
  static grpc_ssl_certificate_config_reload_status fetch(
      void* source, grpc_ssl_server_certificate_config** config) {
    auto& self = *static_cast<CertificateSource*>(source);
    const std::shared_ptr<const Authenticator::Tls> tls = self.authenticator_.tls();
    if (std::exchange(self.given_, tls) == tls) return GRPC_SSL_CERTIFICATE_CONFIG_RELOAD_UNCHANGED;
    const grpc_ssl_pem_key_cert_pair own{tls->key.c_str(), tls->certificates.c_str()};
    // Debian's gRPC aborts without authorities, even where it asks no client for a certificate. The
    // server's own certificates stand in for them there, and are never consulted.
    const std::string& authorities =
        tls->client_authorities.empty() ? tls->certificates : tls->client_authorities;
    *config = grpc_ssl_server_certificate_config_create(authorities.c_str(), &own, 1);
    return GRPC_SSL_CERTIFICATE_CONFIG_RELOAD_NEW;
  }

  const Authenticator& authenticator_;
  std::shared_ptr<const Authenticator::Tls> given_;
};

// Current versions of gRPC take the C credentials in the constructor. Older ones ask for a port.
#if defined(GRPC_CPP_VERSION_MINOR) && GRPC_CPP_VERSION_MINOR >= 64
class TlsCredentials final : private CertificateSource, public grpc::ServerCredentials {
 public:
  explicit TlsCredentials(const Authenticator& authenticator)
      : CertificateSource(authenticator), ServerCredentials(make_credentials()) {}
};
#else
class TlsCredentials final : private CertificateSource, public grpc::ServerCredentials {
 public:
  explicit TlsCredentials(const Authenticator& authenticator) : CertificateSource(authenticator) {}

 private:
  // Tokens are checked by the calls themselves.
  void SetAuthMetadataProcessor(const std::shared_ptr<grpc::AuthMetadataProcessor>&) override {}

  int AddPortToServer(const std::string& address, grpc_server* server) override {
    grpc_server_credentials* credentials = make_credentials();
    const int port = grpc_server_add_http2_port(server, address.c_str(), credentials);
    grpc_server_credentials_release(credentials);
    return port;
  }
};
#endif

}  // namespace

std::shared_ptr<grpc::ServerCredentials> credentials_for(const Authenticator& authenticator) {
  if (authenticator.tls()->key.empty()) return grpc::InsecureServerCredentials();
  return std::make_shared<TlsCredentials>(authenticator);
}

}  // namespace cytomill
