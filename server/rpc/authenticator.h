#pragma once

// Who may call the server, and over what.

#include <array>
#include <memory>
#include <shared_mutex>
#include <string>
#include <string_view>
#include <vector>

namespace cytomill {

// The paths are empty where a flag was not given.
struct AccessOptions {
  std::string tls_cert;
  std::string tls_key;
  std::string tls_client_ca;
  std::string token_file;
  bool insecure = false;
};

// Whether only this machine can reach a value of --listen.
bool is_local(const std::string& listen);

// Holds the tokens and certificates, and checks each call against them. Thread-safe.
class Authenticator {
 public:
  // The server's certificates and key, and the authorities of its clients, in PEM form. All are
  // empty without TLS, and the last one unless TLS is mutual.
  struct Tls {
    std::string certificates;
    std::string key;
    std::string client_authorities;
  };

  // Reads and checks the files. Refuses to open `listen` to strangers unless that was asked for.
  Authenticator(const AccessOptions& options, const std::string& listen);

  // Reads the files again. If any is wrong, it throws, and keeps all that it had.
  void reload();

  // The current certificates. Each reload makes a new object.
  [[nodiscard]] std::shared_ptr<const Tls> tls() const;
  [[nodiscard]] bool wants_token() const { return !options_.token_file.empty(); }

  // Throws kUnauthenticated unless the call has a valid token. `authorization` is that header's
  // value, or empty. The time that this takes does not depend on the server's tokens.
  void check(std::string_view authorization) const;

 private:
  using Digest = std::array<unsigned char, 32>;

  static Digest digest_of(std::string_view token);

  AccessOptions options_;
  mutable std::shared_mutex mutex_;
  std::shared_ptr<const Tls> tls_;
  std::vector<Digest> tokens_;
};

}  // namespace cytomill
