#include "codec/tiff/pyramid_writer.h"

#include <fcntl.h>
#include <tiffio.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <limits>
#include <map>
#include <mutex>
#include <system_error>
#include <vector>

#include "codec/deflate/masks.h"
#include "codec/preview.h"
#include "codec/raw.h"
#include "codec/tiff/contents.h"
#include "codec/tiff/ome_xml.h"
#include "core/base/mapped_file.h"
#include "core/image/components.h"

namespace cytomill {
namespace {

constexpr int kSide = TiffPyramidWriter::kTileSide;

void require(bool succeeded) {
  if (!succeeded)
    throw std::system_error(errno != 0 ? errno : EIO, std::generic_category(),
                            "cannot write a result");
}

TIFF* create(const std::filesystem::path& file) {
  const std::unique_ptr<TIFFOpenOptions, void (*)(TIFFOpenOptions*)> options(TIFFOpenOptionsAlloc(),
                                                                             TIFFOpenOptionsFree);
  require(options != nullptr);
  TIFFOpenOptionsSetErrorHandlerExtR(
      options.get(), [](TIFF*, void*, const char*, const char*, va_list) { return 1; }, nullptr);
  const int descriptor = open(file.c_str(), O_RDWR | O_CLOEXEC);
  require(descriptor >= 0);
  TIFF* tiff = TIFFFdOpenExt(descriptor, file.c_str(), "w8", options.get());
  if (tiff == nullptr) close(descriptor);
  require(tiff != nullptr);
  return tiff;
}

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

}  // namespace

Image blank_image(const Shape& shape) {
  Image image(shape);
  std::memset(image.data(), shape.type == Type::kU8 && shape.channels == 3 ? 0xFF : 0,
              shape.bytes());
  return image;
}

// libtiff writes one page at a time, so the smaller copies wait in the scratch file.
class TiffPyramidWriter::State {
 public:
  State(const std::filesystem::path& file, const std::filesystem::path& scratch, Shape shape,
        double pixel_size_um)
      : file_(file),
        tiff_(create(file), TIFFClose),
        scratch_(scratch, std::ios::in | std::ios::out | std::ios::binary),
        pixel_size_um_(pixel_size_um),
        is_mask_(shape.type == Type::kMask) {
    constexpr int kOverviewSide = 2048;
    require(scratch_.good());
    if (is_mask_) shape.type = Type::kU8;
    for (;; shape = {shape.type, divide_up(shape.width, 2), divide_up(shape.height, 2),
                     shape.channels}) {
      levels_.push_back({shape, std::vector<Stored>(divide_up(shape.width, kSide) *
                                                    divide_up(shape.height, kSide))});
      const int side = std::max(shape.width, shape.height);
      if (side > kOverviewSide) overview_level_ = levels_.size();
      if (side <= kSide) break;
    }
    overview_ = blank_image(levels_[overview_level_].shape);
    write_tags(0);
  }

  void add(std::size_t level, const Image& part, Point corner, std::string_view deflated = {}) {
    for_each_square(Rect::of(part.shape(), corner), kSide, [&](const Rect& piece) {
      const Rect area = area_at(level, piece.corner());
      if (piece == area && piece == Rect::of(part.shape(), corner)) {
        complete(level, area, part, area.pixels() == std::int64_t{kSide} * kSide ? deflated : "");
        return;
      }
      std::unique_lock lock(mutex_);
      Begun& begun = begun_tile(level, area);
      paste(part, corner, begun.pixels, area.corner());
      begun.missing -= piece.pixels();
      if (begun.missing > 0) return;
      const auto whole = levels_[level].begun.extract(index_of(level, area));
      lock.unlock();
      complete(level, area, whole.mapped().pixels);
    });
  }

  Image finish() {
    for_each_square(Rect::of(levels_.front().shape), kSide, [&](const Rect& area) {
      if (levels_.front().tiles[index_of(0, area)].size > 0) return;
      complete(0, area, begun_tile(0, area).pixels);
      levels_.front().begun.erase(index_of(0, area));
    });
    // Each coarser level holds the highest label of the pixels that it covers.
    is_signed_ = overview_.type() == Type::kLabels &&
                 highest_label(overview_) <= std::numeric_limits<std::int32_t>::max();
    write_description();
    require(TIFFWriteDirectory(tiff_.get()) == 1);
    for (std::size_t level = 1; level < levels_.size(); ++level) {
      write_tags(level);
      for (std::size_t index = 0; index < levels_[level].tiles.size(); ++index) {
        const Stored& stored = levels_[level].tiles[index];
        std::string bytes(stored.size, '\0');
        require(scratch_.seekg(stored.offset).read(bytes.data(), stored.size).good());
        write_tile(index, bytes);
      }
      require(TIFFWriteDirectory(tiff_.get()) == 1);
    }
    tiff_.reset();
    amend_directories();
    return preview(overview_);
  }

 private:
  struct Stored {
    std::streamoff offset = 0;
    std::streamsize size = 0;
  };
  struct Begun {
    Image pixels;
    std::int64_t missing;
  };
  struct Level {
    Shape shape;
    std::vector<Stored> tiles;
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

  Begun& begun_tile(std::size_t level, const Rect& area) {
    std::map<std::size_t, Begun>& begun = levels_[level].begun;
    const std::size_t index = index_of(level, area);
    if (!begun.contains(index))
      begun.emplace(index, Begun{blank_image(area.shape(levels_[level].shape)), area.pixels()});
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

  void complete(std::size_t level, const Rect& area, const Image& pixels,
                std::string_view deflated = {}) {
    std::string bytes = deflated.empty() ? compress(pixels) : std::string(deflated);
    {
      const std::scoped_lock lock(mutex_);
      levels_[level].tiles[index_of(level, area)] = {scratch_.tellp(), std::ssize(bytes)};
      if (level == 0) {
        write_tile(index_of(level, area), bytes);
      } else {
        require(scratch_.write(bytes.data(), std::ssize(bytes)).good());
      }
      if (level == overview_level_) paste(pixels, area.corner(), overview_, {});
    }
    if (level + 1 < levels_.size()) add(level + 1, halved(pixels), {area.left / 2, area.top / 2});
  }

  void write_tile(std::size_t index, std::string& bytes) {
    require(TIFFWriteRawTile(tiff_.get(), index, bytes.data(), std::ssize(bytes)) ==
            std::ssize(bytes));
  }

  void write_tags(std::size_t level) {
    const Shape& shape = levels_[level].shape;
    const auto set = [&](ttag_t tag, auto value) {
      require(TIFFSetField(tiff_.get(), tag, value) == 1);
    };
    set(TIFFTAG_SUBFILETYPE, level == 0 ? 0 : FILETYPE_REDUCEDIMAGE);
    set_pixel_tags(tiff_.get(), shape);
    if (is_signed_) set(TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_INT);
    set(TIFFTAG_TILEWIDTH, kSide);
    set(TIFFTAG_TILELENGTH, kSide);
    set(TIFFTAG_SOFTWARE, "Cytomill");
    if (pixel_size_um_ == 0) return;
    set(TIFFTAG_RESOLUTIONUNIT, RESUNIT_CENTIMETER);
    for (const ttag_t tag : {TIFFTAG_XRESOLUTION, TIFFTAG_YRESOLUTION})
      set(tag, 1e4 / pixel_size_um_ / (1 << level));
  }

  // libtiff takes the directories that follow this one for its SubIFDs, and fills in their offsets.
  void write_description() {
    const std::string xml = write_ome_xml(levels_.front().shape, is_signed_, pixel_size_um_);
    require(TIFFSetField(tiff_.get(), TIFFTAG_IMAGEDESCRIPTION, xml.c_str()) == 1);
    if (levels_.size() == 1) return;
    const std::vector<std::uint64_t> offsets(levels_.size() - 1);
    require(TIFFSetField(tiff_.get(), TIFFTAG_SUBIFD, static_cast<int>(offsets.size()),
                         offsets.data()) == 1);
  }

  // Makes the two changes to the finished file that libtiff does not offer.
  void amend_directories() const {
    const MappedFile mapping(file_, true);
    const TiffBytes bytes(mapping.bytes());
    const auto put = [&](std::uint64_t offset, auto number) {
      std::memcpy(mapping.data() + offset, &number, sizeof(number));
    };
    std::uint64_t directory = bytes.first_directory();
    const TiffTags tags(bytes, directory);
    // The first directory's tags were set before any label was known.
    if (const auto format = tags.find(TIFFTAG_SAMPLEFORMAT); format && is_signed_) {
      put(format->values, std::uint16_t{SAMPLEFORMAT_INT});
    }
    // OpenSlide reads 8-bit results, and no SubIFDs, so their levels also follow as reduced images.
    if (overview_.type() != Type::kU8) return;
    for (const std::uint64_t level : subdirectories(tags, levels_.size())) {
      put(bytes.link_of(directory), level);
      directory = level;
    }
  }

  std::filesystem::path file_;
  std::unique_ptr<TIFF, void (*)(TIFF*)> tiff_;
  std::fstream scratch_;
  double pixel_size_um_;
  bool is_mask_;
  bool is_signed_ = false;
  std::mutex mutex_;
  std::vector<Level> levels_;
  std::size_t overview_level_ = 0;
  Image overview_{Shape{}};
};

TiffPyramidWriter::TiffPyramidWriter(const std::filesystem::path& file,
                                     const std::filesystem::path& scratch, const Shape& shape,
                                     double pixel_size_um)
    : state_(std::make_unique<State>(file, scratch, shape, pixel_size_um)) {}

TiffPyramidWriter::~TiffPyramidWriter() = default;

void TiffPyramidWriter::add(const Image& part, Point corner, std::string_view deflated) {
  if (part.type() != Type::kMask) {
    state_->add(0, part, corner, deflated);
    return;
  }
  for_each_square(Rect::of(part.shape(), corner), kSide, [&](const Rect& piece) {
    state_->add(0, as_bytes(cropped(part, piece.moved(-corner.x, -corner.y))), piece.corner());
  });
}

Image TiffPyramidWriter::finish() {
  return state_->finish();
}

}  // namespace cytomill
