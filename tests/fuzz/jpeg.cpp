#include "codec/codec.h"
#include "codec/exif.h"
#include "tests/fuzz/checks.h"
#include "tests/unit/support/host_jpeg.h"

namespace cytomill::fuzz {
namespace {

void check_file(std::string_view file) {
  checked_decode(file);
  Source source;
  if (!is_accepted([&] { source = inspect_file(file, kMaxPixels); }) ||
      source.format != Format::kJpeg) {
    return;
  }
  const std::optional<Image> as_on_gpu = test::decode_as_a_gpu_does(source);
  if (!as_on_gpu) return;
  std::string pixels;
  require(is_accepted([&] { pixels = encode(decode(source), Format::kRaw); }),
          "libjpeg-turbo accepts every file that the GPU takes");
  require(pixels == encode(*as_on_gpu, Format::kRaw), "the GPU's pixels are libjpeg-turbo's");
}

// Alone, a block ends where its memory does, so that ASan sees a read past it.
void check_exif(std::string_view block) {
  const int orientation = exif_orientation(block);
  require(orientation >= 1 && orientation <= 8, "the orientation is 1 to 8");
}

}  // namespace
}  // namespace cytomill::fuzz

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view bytes = cytomill::fuzz::as_text(data, size);
  if (bytes.starts_with("\xFF\xD8")) {
    cytomill::fuzz::check_file(bytes);
  } else {
    cytomill::fuzz::check_exif(bytes);
  }
  return 0;
}
