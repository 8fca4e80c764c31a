#include "client/cli/options/server_options.h"

#include "client/cli/options/request_options.h"
#include "core/app/secrets.h"
#include "core/base/error.h"

namespace cytomill::cli {
namespace {

std::string pem_with(const std::string& label, const std::string& path, const char* flag) {
  if (path.empty()) return "";
  std::string pem = read_pem(path);
  if (pem.find(label + "-----") == std::string::npos) {
    throw UsageError(std::string(flag) + ": " + path + " holds no " + label);
  }
  return pem;
}

}  // namespace

ClientOptions with_credentials(const ServerOptions& server, ClientOptions options) {
  if (server.address.empty()) return options;
  if (server.tls_cert.empty() != server.tls_key.empty()) {
    throw UsageError("--tls-cert and --tls-key must be given together");
  }
  options.proxy = server.proxy;
  try {
    if (!server.token_file.empty()) options.token = read_tokens(server.token_file).front();
    if (server.tls || !(server.tls_ca + server.tls_cert + server.tls_server_name).empty()) {
      options.tls = {.authorities = pem_with("CERTIFICATE", server.tls_ca, "--tls-ca"),
                     .certificates = pem_with("CERTIFICATE", server.tls_cert, "--tls-cert"),
                     .key = pem_with("PRIVATE KEY", server.tls_key, "--tls-key"),
                     .server_name = server.tls_server_name};
    }
  } catch (const Error& error) {
    throw UsageError(error.what());
  }
  return options;
}

}  // namespace cytomill::cli
