#include "codec/tiff/pyramid_writer.h"

#include <tiff.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <limits>
#include <map>
#include <mutex>
#include <vector>

#include "codec/deflate/mask_pixels.h"
#include "codec/deflate/masks.h"
#include "codec/preview.h"
#include "codec/raw.h"
#include "codec/tiff/big_tiff_writer.h"
#include "codec/tiff/ome_xml.h"
#include "core/image/components.h"

namespace cytomill {
namespace {

constexpr int kSide = TiffPyramidWriter::kTileSide;

Image as_bytes(const Image& mask) {
  Image bytes(mask.shape().with(Type::kU8));
  for (int y = 0; y < mask.height(); ++y) {
    const auto* bits = mask.row<std::uint8_t>(y);
    auto* row = bytes.row<std::uint8_t>(y);
    // Rows are padded to 16 bytes, so eight pixels always fit.
    for (int i = 0; i < divide_up(mask.width(), 8); ++i) {
      const std::uint64_t apart = bits[i] * 0x0101010101010101U & 0x8040201008040201U;
      const std::uint64_t eight = ((apart + 0x7F7F7F7F7F7F7F7FU) >> 7 & 0x0101010101010101U) * 255;
      std::memcpy(row + 8 * i, &eight, sizeof(eight));
    }
  }
  return bytes;
}

// What halved(as_bytes(mask)) gives, for a whole tile.
Image halved_tile(const Image& mask) {
  // Each byte of an entry counts the set pixels in one pair.
  static constexpr std::array<std::uint32_t, 256> kPairs = [] {
    std::array<std::uint32_t, 256> pairs{};
    for (unsigned byte = 0; byte < pairs.size(); ++byte) {
      for (int i = 0; i < 8; ++i) pairs[byte] += (byte >> i & 1U) << i / 2 * 8;
    }
    return pairs;
  }();
  Image half({Type::kU8, kSide / 2, kSide / 2});
  for (int y = 0; y < half.height(); ++y) {
    const auto* upper = mask.row<std::uint8_t>(2 * y);
    const auto* lower = mask.row<std::uint8_t>(2 * y + 1);
    auto* row = half.row<std::uint32_t>(y);
    for (int i = 0; i < kSide / 8; ++i) {
      // The counts 0 to 4 become 0, 64, 128, 191 and 255.
      const std::uint32_t counts = kPairs[upper[i]] + kPairs[lower[i]];
      row[i] = (counts << 6) - ((counts + 0x01010101U) >> 2 & 0x01010101U);
    }
  }
  return half;
}

bool is_whole_tile(const Rect& area) {
  return area.width() == kSide && area.height() == kSide;
}

}  // namespace

Image blank_image(const Shape& shape) {
  Image image(shape);
  std::memset(image.data(), shape.type == Type::kU8 && shape.channels == 3 ? 0xFF : 0,
              shape.bytes());
  return image;
}

class TiffPyramidWriter::State {
 public:
  State(const std::filesystem::path& file, Shape shape, double pixel_size_um)
      : tiff_(file), pixel_size_um_(pixel_size_um), is_mask_(shape.type == Type::kMask) {
    constexpr int kOverviewSide = 2048;
    if (is_mask_) shape.type = Type::kU8;
    for (;; shape = {shape.type, divide_up(shape.width, 2), divide_up(shape.height, 2),
                     shape.channels}) {
      const std::vector<std::uint64_t> none(divide_up(shape.width, kSide) *
                                            divide_up(shape.height, kSide));
      levels_.push_back({shape, none, none});
      const int side = std::max(shape.width, shape.height);
      if (side > kOverviewSide) overview_level_ = levels_.size();
      if (side <= kSide) break;
    }
    overview_ = blank_image(levels_[overview_level_].shape);
  }

  void add(std::size_t level, const Image& part, Point corner, std::string_view deflated = {}) {
    for_each_square(Rect::of(part.shape(), corner), kSide, [&](const Rect& piece) {
      const Rect area = area_at(level, piece.corner());
      if (piece == area && piece == Rect::of(part.shape(), corner)) {
        complete(level, area, part, is_whole_tile(area) ? deflated : "");
        return;
      }
      std::unique_lock lock(mutex_);
      Begun& begun = begun_tile(level, area);
      // Parts do not overlap, and the tile stays until the last has been counted.
      lock.unlock();
      paste(part, corner, begun.pixels, area.corner());
      lock.lock();
      begun.missing -= piece.pixels();
      if (begun.missing > 0) return;
      const auto whole = levels_[level].begun.extract(index_of(level, area));
      lock.unlock();
      complete(level, area, whole.mapped().pixels);
    });
  }

  // Takes the part of a mask that lies in one tile.
  void add_mask(const Image& part, const Rect& area) {
    if (!is_whole_tile(area) || overview_level_ == 0) {
      add(0, as_bytes(part), area.corner());
      return;
    }
    store(0, area, deflate_mask_pixels(part));
    add(1, halved_tile(part), {area.left / 2, area.top / 2});
  }

  Image finish() {
    for_each_square(Rect::of(levels_.front().shape), kSide, [&](const Rect& area) {
      if (levels_.front().sizes[index_of(0, area)] > 0) return;
      complete(0, area, begun_tile(0, area).pixels);
      levels_.front().begun.erase(index_of(0, area));
    });
    // Each coarser level holds the highest label of the pixels that it covers.
    is_signed_ = overview_.type() == Type::kLabels &&
                 highest_label(overview_) <= std::numeric_limits<std::int32_t>::max();
    // OpenSlide reads 8-bit results, and no SubIFDs, so their levels also follow as reduced images.
    std::uint64_t next = 0;
    std::vector<std::uint64_t> smaller(levels_.size() - 1);
    for (std::size_t level = smaller.size(); level > 0; --level) {
      smaller[level - 1] = tiff_.append(tags_of(level), next);
      if (overview_.type() == Type::kU8) next = smaller[level - 1];
    }
    TiffDirectory first = tags_of(0);
    first.set_text(TIFFTAG_IMAGEDESCRIPTION,
                   write_ome_xml(levels_.front().shape, is_signed_, pixel_size_um_));
    if (!smaller.empty()) first.set_offsets(TIFFTAG_SUBIFD, smaller);
    tiff_.finish(tiff_.append(first, next));
    return preview(overview_);
  }

 private:
  struct Begun {
    Image pixels;
    std::int64_t missing;
  };
  struct Level {
    Shape shape;
    // Where each tile is in the file, and its bytes there.
    std::vector<std::uint64_t> offsets;
    std::vector<std::uint64_t> sizes;
    std::map<std::size_t, Begun> begun{};
  };

  [[nodiscard]] Rect area_at(std::size_t level, Point inside) const {
    return Rect{0, 0, kSide, kSide}
        .moved(inside.x / kSide * kSide, inside.y / kSide * kSide)
        .within(Rect::of(levels_[level].shape));
  }

  [[nodiscard]] std::size_t index_of(std::size_t level, const Rect& area) const {
    return area.top / kSide * divide_up(levels_[level].shape.width, kSide) + area.left / kSide;
  }

  // Only the finest level can be left with pixels that no part has covered.
  Begun& begun_tile(std::size_t level, const Rect& area) {
    std::map<std::size_t, Begun>& begun = levels_[level].begun;
    const std::size_t index = index_of(level, area);
    if (!begun.contains(index)) {
      const Shape shape = area.shape(levels_[level].shape);
      begun.emplace(index, Begun{level == 0 ? blank_image(shape) : Image(shape), area.pixels()});
    }
    return begun.at(index);
  }

  [[nodiscard]] std::string compress(const Image& pixels) const {
    const Shape whole = Rect{0, 0, kSide, kSide}.shape(pixels.shape());
    if (pixels.shape() == whole) {
      return is_mask_ ? deflate_mask({pixels.row<char>(0), whole.bytes()}) : deflate_raw(pixels);
    }
    Image padded = blank_image(whole);
    paste(pixels, {}, padded, {});
    return compress(padded);
  }

  void store(std::size_t level, const Rect& area, std::string_view deflated) {
    levels_[level].offsets[index_of(level, area)] = tiff_.append(deflated);
    levels_[level].sizes[index_of(level, area)] = deflated.size();
  }

  void complete(std::size_t level, const Rect& area, const Image& pixels,
                std::string_view deflated = {}) {
    deflated.empty() ? store(level, area, compress(pixels)) : store(level, area, deflated);
    if (level == overview_level_) paste(pixels, area.corner(), overview_, {});
    if (level + 1 < levels_.size()) add(level + 1, halved(pixels), {area.left / 2, area.top / 2});
  }

  [[nodiscard]] TiffDirectory tags_of(std::size_t level) const {
    const Shape& shape = levels_[level].shape;
    TiffDirectory tags;
    const auto set_for_each_channel = [&](std::uint16_t tag, std::uint16_t value) {
      tags.set_shorts(tag, std::vector(shape.channels, value));
    };
    const std::uint16_t whole_format = is_signed_ ? SAMPLEFORMAT_INT : SAMPLEFORMAT_UINT;
    tags.set_long(TIFFTAG_SUBFILETYPE, level == 0 ? 0 : FILETYPE_REDUCEDIMAGE);
    tags.set_long(TIFFTAG_IMAGEWIDTH, shape.width);
    tags.set_long(TIFFTAG_IMAGELENGTH, shape.height);
    tags.set_short(TIFFTAG_SAMPLESPERPIXEL, shape.channels);
    set_for_each_channel(TIFFTAG_BITSPERSAMPLE, bits_per_sample(shape.type));
    set_for_each_channel(TIFFTAG_SAMPLEFORMAT,
                         shape.type == Type::kF32 ? SAMPLEFORMAT_IEEEFP : whole_format);
    tags.set_short(TIFFTAG_PHOTOMETRIC,
                   shape.channels == 3 ? PHOTOMETRIC_RGB : PHOTOMETRIC_MINISBLACK);
    tags.set_short(TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG);
    tags.set_short(TIFFTAG_COMPRESSION, COMPRESSION_ADOBE_DEFLATE);
    tags.set_short(TIFFTAG_TILEWIDTH, kSide);
    tags.set_short(TIFFTAG_TILELENGTH, kSide);
    tags.set_offsets(TIFFTAG_TILEOFFSETS, levels_[level].offsets);
    tags.set_offsets(TIFFTAG_TILEBYTECOUNTS, levels_[level].sizes);
    tags.set_text(TIFFTAG_SOFTWARE, "Cytomill");
    if (pixel_size_um_ == 0) return tags;
    tags.set_short(TIFFTAG_RESOLUTIONUNIT, RESUNIT_CENTIMETER);
    for (const std::uint16_t tag : {TIFFTAG_XRESOLUTION, TIFFTAG_YRESOLUTION})
      tags.set_fraction(tag, 1e4 / pixel_size_um_ / (1 << level));
    return tags;
  }

  BigTiffWriter tiff_;
  double pixel_size_um_;
  bool is_mask_;
  bool is_signed_ = false;
  std::mutex mutex_;  // Guards the tiles that are begun.
  std::vector<Level> levels_;
  std::size_t overview_level_ = 0;
  Image overview_{Shape{}};
};

TiffPyramidWriter::TiffPyramidWriter(const std::filesystem::path& file, const Shape& shape,
                                     double pixel_size_um)
    : state_(std::make_unique<State>(file, shape, pixel_size_um)) {}

TiffPyramidWriter::~TiffPyramidWriter() = default;

void TiffPyramidWriter::add(const Image& part, Point corner, std::string_view deflated) {
  if (part.type() != Type::kMask) {
    state_->add(0, part, corner, deflated);
    return;
  }
  for_each_square(Rect::of(part.shape(), corner), kSide, [&](const Rect& piece) {
    state_->add_mask(cropped(part, piece.moved(-corner.x, -corner.y)), piece);
  });
}

Image TiffPyramidWriter::finish() {
  return state_->finish();
}

}  // namespace cytomill
