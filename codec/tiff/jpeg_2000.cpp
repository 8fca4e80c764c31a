#include "codec/tiff/jpeg_2000.h"

#include <openjpeg.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <memory>
#include <new>
#include <utility>

#include "codec/bytes.h"
#include "core/base/refuse.h"
#include "core/math/pixel.h"

namespace cytomill {
namespace {

using namespace std::string_view_literals;

// The markers of a codestream, by the standard's names.
constexpr std::uint64_t kCod = 0xFF52;  // How all channels are coded.
constexpr std::uint64_t kCoc = 0xFF53;  // How one channel is.
constexpr std::uint64_t kPoc = 0xFF5F;  // Changes in the order of packets.
constexpr std::uint64_t kSot = 0xFF90;  // The start of a part of a tile.
constexpr std::uint64_t kSod = 0xFF93;  // The start of that part's data.
constexpr std::uint64_t kEoc = 0xFFD9;

// The finest division that is accepted: a code block for this many samples, and some more.
constexpr std::uint64_t kSamplesPerBlock = 64;
constexpr std::uint64_t kSpareBlocks = 256;

[[noreturn]] void refuse_as_malformed(std::string_view cause) {
  refuse("the TIFF file is malformed: its JPEG 2000 data {}", cause);
}

// A JP2 file keeps it in a box, after a short header.
std::string_view codestream_in(std::string_view stream) {
  constexpr std::string_view kStart = "\xFF\x4F\xFF\x51"sv;
  const std::size_t start =
      stream.substr(4 * std::min<std::size_t>(stream.size() / 4, 1)).starts_with("jP  ")
          ? stream.find(kStart, stream.find("jp2c"))
          : 0;
  stream.remove_prefix(std::min(start, stream.size()));
  if (!stream.starts_with(kStart)) refuse_as_malformed("has no codestream");
  return stream;
}

// OpenJPEG allocates for every tile, code block and packet that the headers list, before it finds
// out whether there is any data for them. So the headers are checked first.
class Headers {
 public:
  Headers(std::string_view stream, const Jpeg2000Chunk& chunk)
      : stream_(stream), channels_(chunk.channels) {
    read_size(chunk);
    std::uint64_t part_end = 0;
    for (std::uint64_t at = 2; at + 4 <= stream.size() && number(at, 2) != kEoc;) {
      const std::uint64_t marker = number(at, 2);
      if (marker == kSod) {
        if (part_end <= at) break;
        at = part_end;
        continue;
      }
      // OpenJPEG searches for the next marker after one that it does not know.
      if (!is_known(marker) || number(at + 2, 2) < 2) refuse_as_malformed("has a damaged header");
      if (marker == kSot) part_end = at + number(at + 6, 4);
      if (marker == kCod) {
        layers_ = std::max(layers_, number(at + 6, 2));
        mixes_colours_ = number(at + 8, 1) != 0;
        read_division(at + 9, number(at + 4, 1));
      }
      if (marker == kCoc) read_division(at + 6, number(at + 5, 1));
      if (marker == kPoc) orders_ += number(at + 2, 2) / 7;
      at += 2 + number(at + 2, 2);
    }
    check_division(chunk);
  }

  // Whether the stream has a colour transform of its own, which OpenJPEG undoes.
  [[nodiscard]] bool mixes_colours() const { return mixes_colours_; }

 private:
  static bool is_known(std::uint64_t marker) {
    constexpr std::array<std::uint8_t, 17> kLowBytes = {0x50, 0x51, 0x52, 0x53, 0x55, 0x57,
                                                        0x58, 0x59, 0x5C, 0x5D, 0x5E, 0x5F,
                                                        0x60, 0x61, 0x63, 0x64, 0x90};
    return marker >> 8 == 0xFF && std::ranges::count(kLowBytes, marker & 0xFF) > 0;
  }

  [[nodiscard]] std::uint64_t number(std::uint64_t offset, std::size_t size) const {
    return read_unsigned(stream_, offset, size, true);
  }

  void read_size(const Jpeg2000Chunk& chunk) {
    const auto length = [&](int axis) {
      return number(8 + 4 * axis, 4) - number(16 + 4 * axis, 4);
    };
    const auto fits = [&](int axis, std::uint64_t least, std::uint64_t most) {
      return length(axis) >= least && length(axis) <= most && number(24 + 4 * axis, 4) > 0;
    };
    if (!fits(0, chunk.least_size.x, chunk.size.x) || !fits(1, chunk.least_size.y, chunk.size.y) ||
        number(40, 2) != channels_) {
      refuse_as_malformed("does not have the size or the channels that its tags give");
    }
    for (int axis = 0; axis < 2; ++axis) {
      const std::uint64_t side = number(24 + 4 * axis, 4);
      tile_[axis] = std::min(side, length(axis));
      tiles_ *= std::min(divide_up(number(8 + 4 * axis, 4) -
                                       std::min(number(32 + 4 * axis, 4), number(16 + 4 * axis, 4)),
                                   side),
                         length(axis) + 1);
    }
  }

  // `style` says whether the sizes of precincts are listed.
  void read_division(std::uint64_t at, std::uint64_t style) {
    constexpr std::uint64_t kMostLevels = 32;
    const std::uint64_t levels = std::min(number(at, 1), kMostLevels);
    std::uint64_t blocks = 0;
    for (std::uint64_t level = 0; level <= levels; ++level) {
      const std::uint64_t precinct = (style & 1) != 0 ? number(at + 5 + level, 1) : 0xFF;
      std::uint64_t level_blocks = 1;
      std::uint64_t level_precincts = 1;
      for (int axis = 0; axis < 2; ++axis) {
        const std::uint64_t side = divide_up(tile_[axis], std::uint64_t{1} << (levels - level));
        const std::uint64_t precinct_side = std::uint64_t{1} << (precinct >> 4 * axis & 15);
        const std::uint64_t block_side = std::uint64_t{4} << (number(at + 1 + axis, 1) & 15);
        level_blocks *= divide_up(side, std::min(block_side, precinct_side));
        level_precincts *= divide_up(side, precinct_side);
      }
      blocks += level_blocks;
      precincts_ = std::max(precincts_, level_precincts);
    }
    blocks_ = std::max(blocks_, blocks);
    levels_ = std::max(levels_, levels + 1);
  }

  void check_division(const Jpeg2000Chunk& chunk) const {
    constexpr double kPixelsPerTile = 4096;
    constexpr double kSpareTiles = 4;
    constexpr double kSparePackets = 4096;
    const double pixels = 1.0 * chunk.size.x * chunk.size.y;
    const auto in_all_tiles = [&](std::uint64_t count) {
      return static_cast<double>(tiles_) * static_cast<double>(count);
    };
    const double packets =
        in_all_tiles(precincts_) * static_cast<double>(layers_ * levels_ * orders_);
    if (in_all_tiles(1) > pixels / kPixelsPerTile + kSpareTiles ||
        in_all_tiles(blocks_) > pixels / kSamplesPerBlock + kSpareBlocks ||
        packets > pixels + kSparePackets) {
      refuse(
          "the TIFF file's JPEG 2000 data is divided too finely to be read; save it with LZW or "
          "deflate");
    }
  }

  std::string_view stream_;
  std::uint64_t channels_;
  std::array<std::uint64_t, 2> tile_{};
  std::uint64_t tiles_ = 1;
  // The next five are the most that any channel of any tile has.
  std::uint64_t blocks_ = 0;
  std::uint64_t precincts_ = 0;  // In one level.
  std::uint64_t levels_ = 0;
  std::uint64_t layers_ = 0;
  std::uint64_t orders_ = 1;
  bool mixes_colours_ = false;
};

struct Reading {
  std::string_view stream;
  std::size_t position = 0;
};

OPJ_SIZE_T read(void* buffer, OPJ_SIZE_T size, void* user) {
  auto& reading = *static_cast<Reading*>(user);
  const std::size_t count = reading.stream.copy(static_cast<char*>(buffer), size, reading.position);
  reading.position += count;
  return count > 0 ? count : static_cast<OPJ_SIZE_T>(-1);
}

OPJ_BOOL seek(OPJ_OFF_T offset, void* user) {
  auto& reading = *static_cast<Reading*>(user);
  if (offset < 0 || offset > std::ssize(reading.stream)) return OPJ_FALSE;
  reading.position = offset;
  return OPJ_TRUE;
}

OPJ_OFF_T skip(OPJ_OFF_T count, void* user) {
  const auto position = static_cast<OPJ_OFF_T>(static_cast<Reading*>(user)->position);
  return seek(position + count, user) == OPJ_TRUE ? count : -1;
}

using DecodedImage = std::unique_ptr<opj_image_t, void (*)(opj_image_t*)>;

DecodedImage decode_with_openjpeg(std::string_view bytes) {
  constexpr std::size_t kBufferBytes = 16 << 10;
  const std::unique_ptr<opj_codec_t, void (*)(opj_codec_t*)> codec(
      opj_create_decompress(OPJ_CODEC_J2K), opj_destroy_codec);
  const std::unique_ptr<opj_stream_t, void (*)(opj_stream_t*)> stream(
      opj_stream_create(kBufferBytes, OPJ_TRUE), opj_stream_destroy);
  if (!codec || !stream) throw std::bad_alloc();
  Reading reading{bytes};
  opj_stream_set_user_data(stream.get(), &reading, nullptr);
  opj_stream_set_user_data_length(stream.get(), bytes.size());
  opj_stream_set_read_function(stream.get(), read);
  opj_stream_set_seek_function(stream.get(), seek);
  opj_stream_set_skip_function(stream.get(), skip);
  opj_dparameters_t parameters;
  opj_set_default_decoder_parameters(&parameters);
  opj_image_t* header = nullptr;
  const bool has_header = opj_setup_decoder(codec.get(), &parameters) == OPJ_TRUE &&
                          opj_read_header(stream.get(), codec.get(), &header) == OPJ_TRUE;
  DecodedImage image(header, opj_image_destroy);
  if (!has_header || opj_decode(codec.get(), stream.get(), header) != OPJ_TRUE ||
      opj_end_decompress(codec.get(), stream.get()) != OPJ_TRUE) {
    refuse_as_malformed("is damaged or truncated");
  }
  return image;
}

// A channel that is subsampled repeats its samples.
int sample_at(const opj_image_comp_t& channel, int x, int y) {
  const std::size_t row = std::min(y / channel.dy, channel.h - 1);
  return channel
      .data[row * channel.w + std::min(channel.dx == 1 ? x : x / channel.dx, channel.w - 1)];
}

template <class Sample>
void interleave(const opj_image_t& image, const Jpeg2000Chunk& chunk, bool is_ycbcr, Sample* rows) {
  const double grey = image.comps[0].sgnd != 0 ? 0 : 1 << (image.comps[0].prec - 1);
  for (int y = 0; y < chunk.least_size.y; ++y) {
    Sample* pixel = rows + std::size_t{1} * y * chunk.size.x * chunk.channels;
    for (int x = 0; x < chunk.least_size.x; ++x, pixel += chunk.channels) {
      // Signed samples keep their bits, for the file's tags to interpret.
      for (int i = 0; i < chunk.channels; ++i)
        pixel[i] = static_cast<Sample>(sample_at(image.comps[i], x, y));
      if (!is_ycbcr) continue;
      const double luma = pixel[0];
      const double blue = sample_at(image.comps[1], x, y) - grey;
      const double red = sample_at(image.comps[2], x, y) - grey;
      pixel[0] = to_sample<Sample>(luma + 1.402 * red);
      pixel[1] = to_sample<Sample>(luma - 0.344136 * blue - 0.714136 * red);
      pixel[2] = to_sample<Sample>(luma + 1.772 * blue);
    }
  }
}

}  // namespace

void decode_jpeg_2000(std::string_view stream, const Jpeg2000Chunk& chunk, std::span<char> rows) {
  const std::string_view codestream = codestream_in(stream);
  const Headers headers(codestream, chunk);
  const DecodedImage image = decode_with_openjpeg(codestream);
  if (std::cmp_not_equal(image->numcomps, chunk.channels)) refuse_as_malformed("lacks a channel");
  for (const opj_image_comp_t& channel : std::span(image->comps, image->numcomps)) {
    if (channel.data == nullptr || channel.w == 0 || channel.h == 0)
      refuse_as_malformed("lacks a channel");
    if (std::cmp_greater(channel.prec, 8 * chunk.sample_bytes))
      refuse_as_malformed("is deeper than its tags say");
  }
  const bool is_ycbcr = chunk.channels == 3 && !headers.mixes_colours() &&
                        (chunk.is_ycbcr || image->comps[1].dx > 1 || image->comps[1].dy > 1);
  if (chunk.sample_bytes == 1) {
    interleave(*image, chunk, is_ycbcr, reinterpret_cast<std::uint8_t*>(rows.data()));
  } else {
    interleave(*image, chunk, is_ycbcr, reinterpret_cast<std::uint16_t*>(rows.data()));
  }
}

std::uint64_t jpeg_2000_scratch_bytes(std::uint64_t samples) {
  // A sample is held as a 32-bit number in its tile and in the image, and has its share of packets.
  constexpr std::uint64_t kSampleBytes = 10;
  constexpr std::uint64_t kBlockBytes = 1024;
  return kSampleBytes * samples + kBlockBytes * (samples / kSamplesPerBlock + 4 * kSpareBlocks);
}

}  // namespace cytomill
