#include "client/cli/output/origin.h"

#include <fmt/core.h>
#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <sys/stat.h>

#include <cstdint>
#include <stdexcept>

namespace cytomill::cli {
namespace {

namespace fs = std::filesystem;

// FNV-1a. std::hash may change from one build to the next.
std::string digest(std::string_view bytes) {
  std::uint64_t hash = 0xCBF29CE484222325;
  for (const unsigned char byte : bytes) hash = (hash ^ byte) * 0x100000001B3;
  return fmt::format("{:016x}", hash);
}

}  // namespace

Origin origin_of(const fs::path& file) {
  std::error_code missing;
  const fs::path real = fs::canonical(file, missing);
  struct stat facts{};
  if (missing || stat(real.c_str(), &facts) != 0 || !S_ISREG(facts.st_mode)) {
    return {.path = fs::absolute(file, missing).lexically_normal(), .named = file};
  }
  return {real, file, digest(real.native()),
          fmt::format("{} {}.{:09}", facts.st_size, facts.st_mtim.tv_sec, facts.st_mtim.tv_nsec)};
}

std::string fingerprint_of(v1::ProcessRequest request) {
  request.clear_backend();
  std::string bytes;
  {
    google::protobuf::io::StringOutputStream stream(&bytes);
    google::protobuf::io::CodedOutputStream coder(&stream);
    coder.SetSerializationDeterministic(true);
    if (!request.SerializeToCodedStream(&coder))
      throw std::length_error("the request is too large");
  }
  return digest(bytes);
}

std::string fingerprint_of(const fs::path& file, const std::string& request_fingerprint) {
  std::error_code unknown;
  const std::uintmax_t size = fs::file_size(file, unknown);
  if (unknown || size == 0) return "";
  return digest(fmt::format("{} {} {} {}", request_fingerprint, size,
                            fs::last_write_time(file, unknown).time_since_epoch().count(),
                            fs::absolute(file).lexically_normal().string()));
}

}  // namespace cytomill::cli
