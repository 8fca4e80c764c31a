#include "server/rpc/authenticator.h"

#include <arpa/inet.h>
#include <openssl/crypto.h>
#include <openssl/pem.h>
#include <openssl/sha.h>
#include <openssl/x509.h>

#include <algorithm>
#include <memory>
#include <mutex>
#include <utility>

#include "core/app/secrets.h"
#include "core/base/refuse.h"
#include "core/base/text.h"

namespace cytomill {
namespace {

// The first object in PEM text. Null if there is none of that kind.
template <class Object>
auto first_in(const std::string& pem, Object* (*read)(BIO*, Object**, pem_password_cb*, void*),
              void (*destroy)(Object*)) {
  const std::unique_ptr<BIO, decltype(&BIO_free)> text(
      BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())), BIO_free);
  return std::unique_ptr<Object, decltype(destroy)>(read(text.get(), nullptr, nullptr, nullptr),
                                                    destroy);
}

// A file that is read while it is being replaced may stop after its first certificate.
void check_whole(const std::string& pem, const char* flag, const std::string& path) {
  constexpr std::string_view kStart = "-----BEGIN CERTIFICATE";
  for (std::size_t at = pem.find(kStart); at != std::string::npos; at = pem.find(kStart, at + 1)) {
    if (!first_in(pem.substr(at), PEM_read_bio_X509, X509_free))
      refuse("{}: {} holds a damaged certificate", flag, path);
  }
}

// gRPC would only say that it cannot listen.
Authenticator::Tls read_tls(const AccessOptions& options) {
  Authenticator::Tls tls{read_pem(options.tls_cert), read_pem(options.tls_key), ""};
  const auto certificate = first_in(tls.certificates, PEM_read_bio_X509, X509_free);
  if (!certificate) refuse("--tls-cert: {} holds no certificate", options.tls_cert);
  const auto key = first_in(tls.key, PEM_read_bio_PrivateKey, EVP_PKEY_free);
  if (!key) refuse("--tls-key: {} holds no private key", options.tls_key);
  if (X509_check_private_key(certificate.get(), key.get()) != 1) {
    refuse("--tls-key: {} is not the key of the first certificate in {}", options.tls_key,
           options.tls_cert);
  }
  check_whole(tls.certificates, "--tls-cert", options.tls_cert);
  if (options.tls_client_ca.empty()) return tls;
  tls.client_authorities = read_pem(options.tls_client_ca);
  if (!first_in(tls.client_authorities, PEM_read_bio_X509, X509_free)) {
    refuse("--tls-client-ca: {} holds no certificate", options.tls_client_ca);
  }
  check_whole(tls.client_authorities, "--tls-client-ca", options.tls_client_ca);
  return tls;
}

}  // namespace

bool is_local(const std::string& listen) {
  const std::string host = lowercase(listen.substr(0, listen.rfind(':')));
  in_addr address{};
  return listen.starts_with("unix:") || host == "localhost" || host == "[::1]" ||
         (inet_pton(AF_INET, host.c_str(), &address) == 1 && host.starts_with("127."));
}

Authenticator::Authenticator(const AccessOptions& options, const std::string& listen)
    : options_(options) {
  if (options.tls_cert.empty() != options.tls_key.empty()) {
    refuse("--tls-cert and --tls-key must be given together");
  }
  if (options.tls_cert.empty() && !options.tls_client_ca.empty()) {
    refuse("--tls-client-ca needs --tls-cert and --tls-key");
  }
  if (!is_local(listen) && options.token_file.empty() && options.tls_client_ca.empty() &&
      !options.insecure) {
    refuse(
        "--listen {} would let anyone on the network use this server; give --token-file or "
        "--tls-client-ca, or else --insecure",
        listen);
  }
  reload();
}

void Authenticator::reload() {
  auto tls = std::make_shared<const Tls>(options_.tls_cert.empty() ? Tls() : read_tls(options_));
  std::vector<Digest> tokens;
  if (wants_token()) {
    for (const std::string& token : read_tokens(options_.token_file))
      tokens.push_back(digest_of(token));
  }
  const std::scoped_lock lock(mutex_);
  tls_ = std::move(tls);
  tokens_ = std::move(tokens);
}

std::shared_ptr<const Authenticator::Tls> Authenticator::tls() const {
  const std::shared_lock lock(mutex_);
  return tls_;
}

// Digests are compared, because they all have one length.
void Authenticator::check(std::string_view authorization) const {
  constexpr std::string_view kScheme = "bearer ";
  if (!wants_token()) return;
  if (lowercase(authorization.substr(0, kScheme.size())) != kScheme) {
    throw Error(ErrorCode::kUnauthenticated,
                "this server needs a token, in the header 'authorization: Bearer TOKEN'");
  }
  const Digest offered = digest_of(authorization.substr(kScheme.size()));
  const std::shared_lock lock(mutex_);
  const auto matches = std::ranges::count_if(tokens_, [&](const Digest& token) {
    return CRYPTO_memcmp(token.data(), offered.data(), token.size()) == 0;
  });
  if (matches == 0)
    throw Error(ErrorCode::kUnauthenticated, "the token is not one of this server's");
}

Authenticator::Digest Authenticator::digest_of(std::string_view token) {
  Digest digest{};
  SHA256(reinterpret_cast<const unsigned char*>(token.data()), token.size(), digest.data());
  return digest;
}

}  // namespace cytomill
