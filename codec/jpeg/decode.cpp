#include <algorithm>
#include <cstdint>
#include <numeric>
#include <span>
#include <vector>

#include "codec/exif.h"
#include "codec/header_limit.h"
#include "codec/jpeg/jpeg.h"
#include "codec/jpeg/libjpeg_errors.h"
#include "codec/jpeg/plain.h"
#include "codec/jpeg/scan.h"
#include "core/base/cancellation.h"
#include "core/base/refuse.h"

namespace cytomill {
namespace {

// Every scan of a progressive file costs a pass over the image. Real files have about ten.
constexpr int kMaxScans = 100;
constexpr int kExifMarker = JPEG_APP0 + 1;

class JpegReader {
 public:
  explicit JpegReader(std::string_view bytes) : bytes_(bytes) { errors_.attach(info_); }
  JpegReader(const JpegReader&) = delete;
  JpegReader& operator=(const JpegReader&) = delete;
  ~JpegReader() { jpeg_destroy_decompress(&info_); }

  // Reads up to the first scan's data, and returns the stored shape.
  Shape read_header(std::string_view shared_tables = {}) {
    errors_.guard([&] {
      jpeg_create_decompress(&info_);
      jpeg_set_marker_processor(&info_, kExifMarker, skip_marker_noting_exif);
      // libjpeg forgets its warnings when it starts on the next stream.
      if (!shared_tables.empty() &&
          (read_markers(shared_tables, FALSE) != JPEG_HEADER_TABLES_ONLY ||
           errors_.saw_warning())) {
        refuse("the JPEG tables are malformed");
      }
      read_markers(bytes_, TRUE);
    });
    if (info_.jpeg_color_space == JCS_UNKNOWN) {
      refuse("the JPEG file has {} channels; only grey, colour and CMYK files can be read",
             info_.num_components);
    }
    return {Type::kU8, static_cast<int>(info_.image_width), static_cast<int>(info_.image_height),
            info_.num_components == 1 ? 1 : 3};
  }

  [[nodiscard]] bool ran_out() const { return errors_.ran_out(); }
  [[nodiscard]] int orientation() const { return exif_orientation(info_.exif); }

  void read_pixels(Image& image) {
    const bool is_cmyk = info_.out_color_space == JCS_CMYK;
    std::vector<JSAMPLE> inks(is_cmyk ? std::size_t{4} * image.width() : 0);
    start();
    errors_.guard([&] {
      for (int y = 0; y < image.height(); ++y) {
        cancellation_point(image.width());
        JSAMPROW row = is_cmyk ? inks.data() : image.row<JSAMPLE>(y);
        jpeg_read_scanlines(&info_, &row, 1);
        if (is_cmyk) inks_to_rgb(inks, image.row<JSAMPLE>(y));
      }
      if (info_.buffered_image == TRUE) jpeg_finish_output(&info_);
      jpeg_finish_decompress(&info_);
    });
  }

  std::optional<PlainJpeg> as_plain(std::string_view shared_tables) {
    const Shape stored = read_header(shared_tables);
    if (!has_plain_frame() || !has_plain_tables() || errors_.saw_warning()) return std::nullopt;
    const Subsampling subsampling{info_.max_h_samp_factor, info_.max_v_samp_factor};
    return PlainJpeg{{stored, subsampling, info_.jpeg_color_space == JCS_RGB},
                     tables(),
                     info_.restart_interval,
                     scan()};
  }

  bool has_one_whole_scan() {
    read_header();
    if (jpeg_has_multiple_scans(&info_) == TRUE) return false;
    const auto mcus_along = [&](std::size_t pixels, int blocks) {
      return (pixels - 1) / (std::size_t{DCTSIZE} * (info_.num_components == 1 ? 1 : blocks)) + 1;
    };
    const std::size_t mcus = mcus_along(info_.image_width, info_.max_h_samp_factor) *
                             mcus_along(info_.image_height, info_.max_v_samp_factor);
    IntervalReader intervals(scan(), count_intervals(mcus, info_.restart_interval));
    while (!intervals.is_done()) {
      if (!intervals.read(nullptr)) return false;
    }
    return true;
  }

  [[nodiscard]] std::optional<JpegColours> colours() const {
    if (info_.num_components != 3) return std::nullopt;
    const bool is_marked = info_.saw_JFIF_marker == TRUE || info_.saw_Adobe_marker == TRUE;
    return JpegColours{{info_.comp_info[0].h_samp_factor, info_.comp_info[0].v_samp_factor},
                       is_marked && info_.jpeg_color_space == JCS_YCbCr,
                       is_marked && info_.jpeg_color_space == JCS_RGB};
  }

 private:
  struct Info : jpeg_decompress_struct {
    std::string_view exif;
  };

  int read_markers(std::string_view stream, boolean needs_image) {
    jpeg_mem_src(&info_, reinterpret_cast<const unsigned char*>(stream.data()), stream.size());
    return jpeg_read_header(&info_, needs_image);
  }

  // What follows the header, once that has been read.
  [[nodiscard]] std::string_view scan() const {
    return bytes_.substr(bytes_.size() - info_.src->bytes_in_buffer);
  }

  // The whole file is in memory, so the EXIF block is borrowed from it, not copied.
  static boolean skip_marker_noting_exif(j_decompress_ptr base) {
    using namespace std::string_view_literals;
    constexpr std::string_view kExifPrefix = "Exif\0\0"sv;
    auto& info = static_cast<Info&>(*base);
    const std::string_view rest(reinterpret_cast<const char*>(info.src->next_input_byte),
                                info.src->bytes_in_buffer);
    // The length counts its own two bytes.
    const std::size_t length =
        rest.size() < 2
            ? 2
            : std::max(2, info.src->next_input_byte[0] << 8 | info.src->next_input_byte[1]);
    if (length <= rest.size() && info.exif.empty()) {
      const std::string_view payload = rest.substr(2, length - 2);
      if (payload.starts_with(kExifPrefix)) info.exif = payload.substr(kExifPrefix.size());
    }
    info.src->skip_input_data(base, static_cast<long>(length));
    return TRUE;
  }

  // JPEG files store CMYK inverted: 255 is no ink.
  static void inks_to_rgb(std::span<const JSAMPLE> inks, JSAMPLE* rgb) {
    for (std::size_t i = 0; i < inks.size(); i += 4) {
      for (std::size_t channel = 0; channel < 3; ++channel) {
        *rgb++ = static_cast<JSAMPLE>((inks[i + channel] * inks[i + 3] + 127) / 255);
      }
    }
  }

  // A file of several scans is read one scan at a time, so that they can be counted.
  void start() {
    errors_.guard([&] {
      info_.buffered_image = jpeg_has_multiple_scans(&info_);
      jpeg_start_decompress(&info_);
    });
    if (info_.buffered_image == FALSE) return;
    while (jpeg_input_complete(&info_) == FALSE) {
      if (info_.input_scan_number > kMaxScans) {
        refuse("the JPEG file has more scans than the limit of {}", kMaxScans);
      }
      errors_.guard([&] { jpeg_consume_input(&info_); });
    }
    errors_.guard([&] { jpeg_start_output(&info_, info_.input_scan_number); });
  }

  [[nodiscard]] std::span<const jpeg_component_info> components() const {
    return {info_.comp_info, static_cast<std::size_t>(info_.num_components)};
  }

  [[nodiscard]] bool has_plain_frame() const {
    const bool is_grey = info_.jpeg_color_space == JCS_GRAYSCALE;
    // A lossless frame is neither progressive nor arithmetic, but its scan lists no coefficients.
    const bool has_all_coefficients =
        info_.Ss == 0 && info_.Se == DCTSIZE2 - 1 && info_.Ah == 0 && info_.Al == 0;
    if (!has_all_coefficients || info_.progressive_mode == TRUE || info_.arith_code == TRUE ||
        info_.data_precision != 8 || info_.comps_in_scan != info_.num_components ||
        (!is_grey && info_.num_components != 3)) {
      return false;
    }
    for (int i = 0; i < info_.num_components; ++i) {
      const jpeg_component_info& component = components()[i];
      const int largest_factor = i == 0 && !is_grey ? 2 : 1;
      if (info_.cur_comp_info[i] != &component || component.h_samp_factor > largest_factor ||
          component.v_samp_factor > largest_factor) {
        return false;
      }
    }
    return true;
  }

  // Every table is in the file, and within baseline's limits. libjpeg would supply missing ones.
  [[nodiscard]] bool has_plain_tables() const {
    return std::ranges::all_of(components(), [&](const jpeg_component_info& component) {
      if (component.dc_tbl_no > 1 || component.ac_tbl_no > 1 ||
          component.quant_tbl_no >= NUM_QUANT_TBLS) {
        return false;
      }
      const JQUANT_TBL* steps = info_.quant_tbl_ptrs[component.quant_tbl_no];
      return info_.dc_huff_tbl_ptrs[component.dc_tbl_no] != nullptr &&
             info_.ac_huff_tbl_ptrs[component.ac_tbl_no] != nullptr && steps != nullptr &&
             std::ranges::all_of(steps->quantval,
                                 [](UINT16 step) { return step >= 1 && step <= 255; });
    });
  }

  // The tables that no channel uses are left empty.
  [[nodiscard]] JpegTables tables() const {
    const auto copy = [](const JHUFF_TBL* stated, HuffmanTable& table) {
      std::ranges::copy(std::span(stated->bits).last<16>(), table.counts.begin());
      const int codes = std::accumulate(table.counts.begin(), table.counts.end(), 0);
      std::copy_n(stated->huffval, codes, table.symbols.begin());
    };
    JpegTables tables;
    for (const jpeg_component_info& component : components()) {
      JpegTables::Channel& channel = tables.channels[component.component_index];
      channel.dc = component.dc_tbl_no;
      channel.ac = component.ac_tbl_no;
      copy(info_.dc_huff_tbl_ptrs[channel.dc], tables.dc[channel.dc]);
      copy(info_.ac_huff_tbl_ptrs[channel.ac], tables.ac[channel.ac]);
      std::ranges::copy(info_.quant_tbl_ptrs[component.quant_tbl_no]->quantval,
                        channel.steps.begin());
    }
    return tables;
  }

  std::string_view bytes_;
  LibjpegErrors errors_;
  Info info_{};
};

}  // namespace

Source inspect_jpeg(std::string_view bytes) {
  JpegReader reader(bytes.substr(0, kMaxHeaderBytes));
  try {
    const Shape shape = reader.read_header();
    return {Format::kJpeg, shape, reader.orientation(), bytes};
  } catch (const Error&) {
    if (bytes.size() <= kMaxHeaderBytes || !reader.ran_out()) throw;
    refuse("the JPEG file has more metadata than the limit of {} MiB", kMaxHeaderMiB);
  }
}

std::optional<JpegColours> jpeg_colours(std::string_view bytes) {
  try {
    JpegReader reader(bytes.substr(0, kMaxHeaderBytes));
    reader.read_header();
    return reader.colours();
  } catch (const Error&) {
    return std::nullopt;
  }
}

bool has_one_whole_scan(std::string_view bytes) {
  try {
    return JpegReader(bytes).has_one_whole_scan();
  } catch (const Error&) {
    return false;
  }
}

Image decode_jpeg(std::string_view bytes, std::pmr::memory_resource* memory) {
  JpegReader reader(bytes);
  Image image(reader.read_header(), memory);
  reader.read_pixels(image);
  return image;
}

std::optional<PlainJpeg> as_plain_jpeg(std::string_view bytes, std::string_view shared_tables) {
  try {
    return JpegReader(bytes).as_plain(shared_tables);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kInvalidArgument) throw;
    return std::nullopt;
  }
}

}  // namespace cytomill
