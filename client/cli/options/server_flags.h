#pragma once

// Declares the flags that fill in ServerOptions.

#include "client/cli/options/server_options.h"
#include "core/app/command_line.h"

namespace cytomill::cli {

// Adds the flags, and returns --server. Their variables differ from the server's, so that one shell
// or container can hold both.
inline CLI::Option* add_server_flags(CLI::App& app, ServerOptions& options,
                                     const std::string& address_help) {
  const auto add_file = [&](const char* flag, std::string& path, const char* variable,
                            const char* help) {
    // An empty path, as from an unset shell variable, must not quietly turn TLS off.
    app.add_option(flag, path, help)
        ->type_name("FILE")
        ->envname(variable)
        ->check([](const std::string& text) { return text.empty() ? "the path is empty" : ""; });
  };
  CLI::Option* address = app.add_option("--server", options.address, address_help)
                             ->type_name("HOST:PORT[,...]")
                             ->envname("CYTOMILL_SERVER")
                             ->check([](const std::string& list) {
                               const bool is_blank =
                                   list.find_first_not_of(", \t\r\n") == std::string::npos;
                               return is_blank && !list.empty() ? "it holds no address" : "";
                             });
  add_file("--token-file", options.token_file, "CYTOMILL_CLIENT_TOKEN_FILE",
           "Send the first token in this file");
  app.add_flag("--tls", options.tls, "Use TLS. Each flag below implies this")
      ->envname("CYTOMILL_CLIENT_TLS");
  add_file("--tls-ca", options.tls_ca, "CYTOMILL_CLIENT_TLS_CA",
           "Trust these authorities, in place of the system's");
  add_file("--tls-cert", options.tls_cert, "CYTOMILL_CLIENT_TLS_CERT",
           "The client's chain of certificates, for mutual TLS");
  add_file("--tls-key", options.tls_key, "CYTOMILL_CLIENT_TLS_KEY", "Its private key");
  app.add_option("--tls-server-name", options.tls_server_name,
                 "The name in the server's certificate, if not that of --server")
      ->type_name("NAME")
      ->envname("CYTOMILL_CLIENT_TLS_SERVER_NAME");
  app.add_option("--proxy", options.proxy, "Connect through this proxy; http_proxy is ignored")
      ->type_name("http://HOST:PORT")
      ->envname("CYTOMILL_CLIENT_PROXY");
  return address;
}

}  // namespace cytomill::cli
