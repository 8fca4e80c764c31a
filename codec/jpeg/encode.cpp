#include <array>
#include <utility>

#include "codec/jpeg/jpeg.h"
#include "codec/jpeg/libjpeg_errors.h"

#include <jerror.h>

namespace cytomill {
namespace {

// A libjpeg destination that gathers the file in a string.
struct StringDestination : jpeg_destination_mgr {
  StringDestination() : jpeg_destination_mgr() {
    init_destination = [](j_compress_ptr info) { of(info).rewind(); };
    empty_output_buffer = [](j_compress_ptr info) -> boolean {
      flush(info, of(info).buffer.size());
      return TRUE;
    };
    term_destination = [](j_compress_ptr info) {
      flush(info, of(info).buffer.size() - of(info).free_in_buffer);
    };
  }

  static StringDestination& of(j_compress_ptr info) {
    return static_cast<StringDestination&>(*info->dest);
  }

  void rewind() {
    next_output_byte = buffer.data();
    free_in_buffer = buffer.size();
  }

  // An exception must not pass through libjpeg's frames.
  bool append(std::size_t count) noexcept {
    try {
      file.append(reinterpret_cast<const char*>(buffer.data()), count);
      return true;
    } catch (const std::exception&) {
      return false;
    }
  }

  static void flush(j_compress_ptr info, std::size_t count) {
    if (!of(info).append(count)) ERREXIT(info, JERR_OUT_OF_MEMORY);
    of(info).rewind();
  }

  std::array<JOCTET, 16384> buffer{};
  std::string file;
};

struct Compressor : jpeg_compress_struct {
  Compressor() : jpeg_compress_struct() {}
  Compressor(const Compressor&) = delete;
  Compressor& operator=(const Compressor&) = delete;
  ~Compressor() { jpeg_destroy_compress(this); }
};

}  // namespace

std::string encode_jpeg(const Image& image, const JpegOptions& options) {
  LibjpegErrors errors;
  StringDestination destination;
  Compressor info;
  errors.attach(info);
  errors.guard([&] {
    jpeg_create_compress(&info);
    info.dest = &destination;
    info.image_width = image.width();
    info.image_height = image.height();
    info.input_components = image.channels();
    info.in_color_space = image.channels() == 1 ? JCS_GRAYSCALE : JCS_RGB;
    jpeg_set_defaults(&info);
    jpeg_set_quality(&info, options.quality, TRUE);
    info.comp_info[0].h_samp_factor = options.subsampling.x;
    info.comp_info[0].v_samp_factor = options.subsampling.y;
    info.restart_interval = options.restart_interval;
    jpeg_start_compress(&info, TRUE);
    for (int y = 0; y < image.height(); ++y) {
      // libjpeg only reads the row, but its signature lacks the const.
      auto* row = const_cast<JSAMPLE*>(image.row<JSAMPLE>(y));
      jpeg_write_scanlines(&info, &row, 1);
    }
    jpeg_finish_compress(&info);
  });
  return std::move(destination.file);
}

}  // namespace cytomill
