// Choosing a file's reader, and the two that are built on our own decoders.

#include <algorithm>
#include <limits>
#include <mutex>
#include <utility>

#include "codec/codec.h"
#include "codec/memory_estimate.h"
#include "codec/signature.h"
#include "codec/tiff/pyramid_reader.h"
#include "codec/tiff/tiff.h"
#include "core/base/mapped_file.h"
#include "core/base/refuse.h"
#include "slide/read/openslide_reader.h"
#include "slide/read/slide.h"

namespace cytomill::slide {
namespace {

void check_pixels(const Shape& shape, const SlideLimits& slide_limits) {
  if (shape.pixels() > slide_limits.slide_pixels) {
    refuse(Limit::kSlidePixels,
           "the slide is {}x{}, which is {} pixels; the limit is {} (--max-slide-pixels)",
           shape.width, shape.height, shape.pixels(), slide_limits.slide_pixels);
  }
  check_size(shape, slide_limits.slide_pixels, "the slide");
}

// libtiff gives the pixels that OpenSlide would, but faster, at any depth, and never interpolated.
class TiledTiff final : public Slide {
 public:
  TiledTiff(std::unique_ptr<MappedFile> file, TiffPyramid pyramid, const std::string& format)
      : Slide({format, decoder_name(Format::kTiff), pyramid.source}),
        file_(std::move(file)),
        levels_(std::move(pyramid.levels)),
        idle_readers_(levels_.size()) {
    for (const TiffLevel& level : levels_) {
      TiffLevelReader(file_->bytes(), level).check();
      add_stored_level(level.shape);
    }
  }

  [[nodiscard]] std::optional<JpegTiles> read_jpeg_tiles(int level,
                                                         const Rect& area) const override {
    if (level >= std::ssize(levels_)) return std::nullopt;
    return with_reader(level, [&](auto& reader) { return reader.read_jpeg_tiles(area); });
  }

 private:
  using Reader = std::unique_ptr<TiffLevelReader>;

  Image read_stored(int level, const Rect& area, std::pmr::memory_resource* memory) const override {
    return with_reader(level, [&](auto& reader) { return reader.read(area, memory); });
  }

  template <class Read>
  std::invoke_result_t<Read, TiffLevelReader&> with_reader(int level, const Read& read) const {
    Reader reader = take_reader(level);
    auto part = read(*reader);
    file_->release_pages();
    const std::scoped_lock lock(mutex_);
    idle_readers_[level].push_back(std::move(reader));
    return part;
  }

  Reader take_reader(int level) const {
    const std::scoped_lock lock(mutex_);
    std::vector<Reader>& idle = idle_readers_[level];
    if (idle.empty()) return std::make_unique<TiffLevelReader>(file_->bytes(), levels_[level]);
    Reader reader = std::move(idle.back());
    idle.pop_back();
    return reader;
  }

  std::unique_ptr<MappedFile> file_;
  std::vector<TiffLevel> levels_;
  mutable std::mutex mutex_;
  mutable std::vector<std::vector<Reader>> idle_readers_;
};

// A file that cannot be read in parts. It is decoded once, into the spool.
class UnpackedImage final : public Slide {
 public:
  UnpackedImage(const Source& source, SpoolFolder& folder)
      : Slide({"image", decoder_name(source.format), source}),
        room_(folder, source.shape.bytes()),
        pixels_(decode(source, &room_)) {
    add_stored_level(source.shape);
    room_.release_pages();
  }

 private:
  // For one image.
  class Room final : public std::pmr::memory_resource {
   public:
    Room(SpoolFolder& folder, std::size_t bytes) : mapping_(make_file(folder, bytes), true) {}
    void release_pages() const { mapping_.release_pages(); }

   private:
    static std::filesystem::path make_file(SpoolFolder& folder, std::size_t bytes) {
      SpoolFile file(folder);
      file.allocate(bytes);
      return file.path();
    }

    void* do_allocate(std::size_t, std::size_t) override { return mapping_.data(); }
    void do_deallocate(void*, std::size_t, std::size_t) override {}
    [[nodiscard]] bool do_is_equal(const memory_resource& other) const noexcept override {
      return this == &other;
    }

    MappedFile mapping_;
  };

  Image read_stored(int, const Rect& area, std::pmr::memory_resource* memory) const override {
    Image part = cropped(pixels_, area, memory);
    room_.release_pages();
    return part;
  }

  Room room_;
  Image pixels_;
};

std::unique_ptr<Slide> unpack(std::string_view bytes, std::optional<int> page,
                              const ReadOptions& options, SpoolFolder& folder,
                              const SlideLimits& slide_limits, TileExecutor& executor) {
  constexpr std::int64_t kMostPixels = 1'000'000'000;
  Source source = inspect_file(bytes, std::numeric_limits<std::int64_t>::max(), page);
  source.read_with(options);
  check_pixels(source.shape, slide_limits);
  if (source.shape.pixels() > kMostPixels) {
    refuse("the image is {}x{}; the limit for one that is not a tiled TIFF is {} pixels",
           source.shape.width, source.shape.height, kMostPixels);
  }
  executor.reserve(decoding_bytes(source));
  return std::make_unique<UnpackedImage>(source, folder);
}

// Nothing if the file is not one for OpenSlide.
std::optional<std::string> openslide_format(std::string_view bytes, std::string_view kind,
                                            const std::string& vendor) {
  if (kind == "DICOM") {
    if (!reads_dicom()) {
      refuse("DICOM slides need a server built with OpenSlide 4, and this one has OpenSlide 3");
    }
    if (vendor != "dicom") refuse("the DICOM file is not a whole slide, or is damaged");
    check_dicom_coding(bytes);
    return vendor;
  }
  if (vendor == "hamamatsu" || (vendor == "aperio" && needs_jpeg_2000(bytes))) return vendor;
  if (!vendor.empty() && vendor != "aperio" && vendor != "generic-tiff") {
    refuse("slides in the {} format cannot be read; convert the file to a pyramidal TIFF", vendor);
  }
  return std::nullopt;
}

}  // namespace

std::unique_ptr<Slide> open_slide(SpoolFolder& folder, std::optional<int> page,
                                  const ReadOptions& options, const SlideLimits& slide_limits,
                                  TileExecutor& executor) {
  auto file = std::make_unique<MappedFile>(folder.upload());
  const std::string_view bytes = file->bytes();
  const std::string_view kind = image_file_kind(bytes).name;
  if (kind != "TIFF" && kind != "DICOM")
    return unpack(bytes, page, options, folder, slide_limits, executor);
  const std::string vendor = vendor_of(folder.upload());
  if (const auto format = openslide_format(bytes, kind, vendor)) {
    check_page(page.value_or(0), 1);
    std::unique_ptr<Slide> slide = open_with_openslide(folder.upload(), *format);
    check_pixels(slide->metadata().source.shape, slide_limits);
    return slide;
  }
  TiffPyramid pyramid = inspect_pyramid(bytes, page, options);
  if (pyramid.levels.empty()) return unpack(bytes, page, options, folder, slide_limits, executor);
  check_pixels(pyramid.source.shape, slide_limits);
  return std::make_unique<TiledTiff>(std::move(file), std::move(pyramid),
                                     vendor == "aperio" ? vendor : "tiff");
}

bool can_be_labels(const SpoolFolder& folder, std::optional<int> page) {
  try {
    return inspect_file(MappedFile(folder.upload()).bytes(),
                        std::numeric_limits<std::int64_t>::max(), page)
        .can_be_labels;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace cytomill::slide
