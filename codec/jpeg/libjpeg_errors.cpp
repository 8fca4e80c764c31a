#include "codec/jpeg/libjpeg_errors.h"

#include <jerror.h>

#include <algorithm>
#include <array>
#include <new>

#include "core/base/refuse.h"

namespace cytomill {
namespace {

// Stray bytes among the headers are harmless, and some cameras pad a scan with zeros. Anything else
// left over after a scan means that the decoder lost its place.
bool stray_bytes_are_harmless(const jpeg_decompress_struct& info) {
  if (info.input_scan_number == 0) return true;
  const JOCTET* end = info.src->next_input_byte;
  return std::all_of(end - info.err->msg_parm.i[0], end, [](JOCTET byte) { return byte == 0; });
}

bool is_harmless(j_common_ptr info) {
  switch (info->err->msg_code) {
    case JWRN_ADOBE_XFORM:
    case JWRN_JFIF_MAJOR:
    case JWRN_NOT_SEQUENTIAL: return true;
    case JWRN_EXTRANEOUS_DATA:
      return stray_bytes_are_harmless(*reinterpret_cast<j_decompress_ptr>(info));
    default: return false;
  }
}

}  // namespace

LibjpegErrors::LibjpegErrors() {
  jpeg_std_error(&manager_);
  manager_.error_exit = escape;
  manager_.emit_message = on_message;
}

bool LibjpegErrors::ran_out() const {
  return manager_.msg_code == JWRN_JPEG_EOF;
}

void LibjpegErrors::escape(j_common_ptr info) {
  auto& errors = *static_cast<LibjpegErrors*>(info->client_data);
  errors.failed_ = info;
  std::longjmp(errors.escape_, 1);
}

void LibjpegErrors::on_message(j_common_ptr info, int level) {
  const bool is_warning = level < 0;
  if (!is_warning) return;
  if (!is_harmless(info)) escape(info);
  ++info->err->num_warnings;
}

void LibjpegErrors::raise() const {
  std::array<char, JMSG_LENGTH_MAX> message{};
  manager_.format_message(failed_, message.data());
  switch (manager_.msg_code) {
    case JERR_OUT_OF_MEMORY: throw std::bad_alloc();
    case JWRN_JPEG_EOF: refuse("the JPEG file is truncated: it stops before its end marker");
    case JWRN_HIT_MARKER:
      refuse("the JPEG file is truncated or damaged: its data ends before the image does");
    case JERR_IMAGE_TOO_BIG:
      refuse("the JPEG file claims too many pixels; the limit is {} a side", JPEG_MAX_DIMENSION);
    case JERR_BAD_PRECISION:
    case JERR_SOF_UNSUPPORTED:
      refuse("12-bit, lossless and hierarchical JPEG files cannot be read; convert it to PNG");
    default: refuse("the JPEG file is malformed: {}", message.data());
  }
}

}  // namespace cytomill
