#include "core/app/secrets.h"

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <sstream>

#include "core/base/refuse.h"

namespace cytomill {
namespace {

std::string read_text(const std::string& path) {
  // Far above a whole system's list of authorities.
  constexpr std::size_t kMostBytes = std::size_t{4} << 20;
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  std::ifstream file(path, std::ios::binary);
  std::string text(kMostBytes + 1, '\0');
  file.read(text.data(), static_cast<std::streamsize>(text.size()));
  if (!file.is_open() || file.bad()) refuse("cannot read {}: {}", path, std::strerror(errno));
  if (!file.eof()) refuse("{} is too large: the limit is {} bytes", path, kMostBytes);
  const std::size_t start = text.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0;
  return text.substr(start, file.gcount() - start);
}

}  // namespace

std::vector<std::string> read_tokens(const std::string& path) {
  constexpr const char* kSpaces = " \t\r";
  // gRPC allows 8 KiB for all of a call's headers.
  constexpr std::size_t kLongestToken = 4096;
  std::istringstream lines(read_text(path));
  std::vector<std::string> tokens;
  int number = 0;
  for (std::string line; std::getline(lines, line);) {
    ++number;
    line.erase(0, line.find_first_not_of(kSpaces));
    line.erase(line.find_last_not_of(kSpaces) + 1);
    if (line.empty() || line.starts_with('#')) continue;
    if (line.size() > kLongestToken ||
        !std::ranges::all_of(line, [](char c) { return c > ' ' && c <= '~'; })) {
      refuse(
          "{}, line {}: a token is up to {} ASCII characters with no spaces, and the file must be "
          "saved as UTF-8",
          path, number, kLongestToken);
    }
    tokens.push_back(line);
  }
  if (tokens.empty()) refuse("{} holds no token", path);
  return tokens;
}

std::string read_pem(const std::string& path) {
  std::string text = read_text(path);
  if (text.find("-----BEGIN ") == std::string::npos) {
    refuse("{} is not a PEM file: it has no line that starts with -----BEGIN", path);
  }
  if (text.find("-----BEGIN ENCRYPTED") != std::string::npos ||
      text.find("Proc-Type: 4,ENCRYPTED") != std::string::npos) {
    refuse("{} needs a passphrase; remove it with `openssl pkey`", path);
  }
  return text;
}

}  // namespace cytomill
