#pragma once

// The flags that say which server to use, and how to get in.

#include <chrono>
#include <string>

#include "cytomill/client_options.h"

namespace cytomill::cli {

struct ServerOptions {
  std::string address;  // Or several. Empty for a private server, to which the rest do not apply.
  bool tls = false;
  std::string tls_server_name;
  std::string proxy;
  // Paths, which are empty where a flag was not given.
  std::string tls_ca;
  std::string tls_cert;
  std::string tls_key;
  std::string token_file;
};

inline std::chrono::milliseconds in_milliseconds(double seconds) {
  return std::chrono::ceil<std::chrono::milliseconds>(std::chrono::duration<double>(seconds));
}

// `options`, with the credentials from the files. Throws UsageError.
ClientOptions with_credentials(const ServerOptions& server, ClientOptions options);

}  // namespace cytomill::cli
