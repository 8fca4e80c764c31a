#include <libdeflate.h>

#include <vector>

#include "codec/bytes.h"
#include "tests/fuzz/checks.h"

namespace cytomill::fuzz {
namespace {

// Nearly every mutation would otherwise stop at its chunk's checksum.
std::vector<std::uint8_t> with_right_checksums(std::string_view file) {
  constexpr std::size_t kSignatureBytes = 8;
  constexpr std::size_t kFrameBytes = 12;  // A length and a type before the data, and a CRC after.
  std::vector<std::uint8_t> mended(file.begin(), file.end());
  for (std::size_t at = kSignatureBytes; at + kFrameBytes <= file.size();) {
    const std::size_t length = read_unsigned(file, at, 4, true);
    if (length > file.size() - at - kFrameBytes) break;
    const std::uint32_t crc = libdeflate_crc32(0, &file[at + 4], 4 + length);
    at += kFrameBytes + length;
    for (std::size_t i = 0; i < 4; ++i)
      mended[at - 1 - i] = static_cast<std::uint8_t>(crc >> 8 * i);
  }
  return mended;
}

}  // namespace
}  // namespace cytomill::fuzz

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace cytomill::fuzz;
  const std::string_view file = as_text(data, size);
  const std::vector<std::uint8_t> mended = with_right_checksums(file);
  checked_decode(file);
  if (as_text(mended.data(), size) != file) checked_decode(as_text(mended.data(), size));
  return 0;
}
