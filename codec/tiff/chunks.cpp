#include "codec/tiff/chunks.h"

#include <libdeflate.h>

#include <algorithm>
#include <cstring>
#include <limits>
#include <new>
#include <string>

#include "codec/deflate/decompressor.h"
#include "codec/tiff/jpeg_2000.h"
#include "core/base/refuse.h"

namespace cytomill {
namespace {

constexpr std::uint64_t kMaxChunkBytes = std::uint64_t{1} << 31;
// What a compressed chunk may have beyond twice its pixels' bytes, and still be plausible.
constexpr std::uint64_t kSpareStoredBytes = 1024;
// A deflated strip may be padded with rows that lie below the image.
constexpr std::uint64_t kMostPaddingBytes = 256 << 10;
// Aperio's files of this kind are in YCbCr, whatever their tags say.
constexpr int kAperioJpeg2000YCbCr = 33003;

TiffFile& opened(TiffFile& file, const TiffPlane& plane) {
  file.open_directory_at(plane.directory);
  return file;
}

int short_tag(const TiffFile& file, ttag_t tag, std::uint16_t fallback) {
  return file.tag(tag, fallback);
}

std::uint64_t plane_bytes(const TiffFile& file) {
  const bool in_planes = short_tag(file, TIFFTAG_PLANARCONFIG, 0) == PLANARCONFIG_SEPARATE;
  return TIFFScanlineSize64(file.get()) * file.tag<std::uint32_t>(TIFFTAG_IMAGELENGTH, 0) *
         (in_planes ? short_tag(file, TIFFTAG_SAMPLESPERPIXEL, 1) : 1);
}

// Undoes TIFF's predictor 2, which stores each sample less that of the pixel before.
template <class Sample>
void add_up_rows(std::span<char> rows, std::size_t row_bytes, int interleaved) {
  for (std::size_t start = 0; start < rows.size(); start += row_bytes) {
    auto* row = reinterpret_cast<Sample*>(rows.data() + start);
    for (int channel = 0; channel < interleaved; ++channel) {
      Sample sum = 0;
      for (std::size_t i = channel; i < row_bytes / sizeof(Sample); i += interleaved)
        row[i] = sum += row[i];
    }
  }
}

}  // namespace

bool is_jpeg_2000(int compression) {
  return (compression >= kAperioJpeg2000YCbCr && compression <= 33005) ||
         compression == COMPRESSION_JP2000;
}

TiffChunks::TiffChunks(TiffFile& file, const TiffPlane& plane)
    : file_(opened(file, plane)),
      maker_(plane.maker),
      depth_(plane.depth),
      are_tiles_(TIFFIsTiled(file.get()) != 0),
      are_in_planes_(short_tag(file, TIFFTAG_PLANARCONFIG, 0) == PLANARCONFIG_SEPARATE),
      compression_(short_tag(file, TIFFTAG_COMPRESSION, COMPRESSION_NONE)),
      bits_(short_tag(file, TIFFTAG_BITSPERSAMPLE, 1)),
      interleaved_(are_in_planes_ ? 1 : short_tag(file, TIFFTAG_SAMPLESPERPIXEL, 1)),
      is_tagged_ycbcr_(file.stored_tags().number(TIFFTAG_PHOTOMETRIC, 0) == PHOTOMETRIC_YCBCR),
      image_{0, 0, side(TIFFTAG_IMAGEWIDTH, 0), side(TIFFTAG_IMAGELENGTH, 0)},
      width_(are_tiles_ ? side(TIFFTAG_TILEWIDTH, 0) : image_.width()),
      height_(are_tiles_ ? side(TIFFTAG_TILELENGTH, 0)
                         : std::min(side(TIFFTAG_ROWSPERSTRIP, image_.height()), image_.height())) {
  if (is_jpeg_2000(compression_)) {
    if (bits_ != 8 && bits_ != 16) {
      refuse("JPEG 2000 with {} bits a sample cannot be read; save the file with LZW or deflate",
             bits_);
    }
    if (is_tagged_ycbcr_) TIFFSetField(file.get(), TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_RGB);
  } else if (TIFFIsCODECConfigured(compression_) == 0 || compression_ == COMPRESSION_JBIG) {
    // The JBIG library ends the process when a file claims more pixels than there is memory for.
    refuse("the TIFF file's compression, number {}, cannot be read; save it with LZW or deflate",
           compression_);
  }
  if (compression_ == COMPRESSION_JPEG && short_tag(file, TIFFTAG_SAMPLESPERPIXEL, 1) == 3) {
    choose_jpeg_colours();
  }
}

// Bio-Formats and QuPath tag JPEG chunks as RGB where they are YCbCr, and the other way round.
void TiffChunks::choose_jpeg_colours() {
  TIFF* tiff = file_.get();
  const TiffTags tags = file_.stored_tags();
  if (!is_tagged_ycbcr_ && tags.number(TIFFTAG_PHOTOMETRIC, 0) != PHOTOMETRIC_RGB) return;
  bool is_ycbcr = is_tagged_ycbcr_;
  if (are_in_planes_) {
    is_ycbcr = is_ycbcr && maker_ == TiffMaker::kOther && tags.has(TIFFTAG_YCBCRSUBSAMPLING);
  } else if (const std::optional<JpegColours> colours = first_jpeg_colours()) {
    const auto [across, down] = colours->subsampling;
    // The markers in Aperio's RGB tiles cannot be believed.
    if (across * down > 1 || (colours->is_marked_ycbcr && maker_ != TiffMaker::kAperio)) {
      is_ycbcr = true;
      TIFFSetField(tiff, TIFFTAG_YCBCRSUBSAMPLING, across, down);
    } else if (colours->is_marked_rgb) {
      is_ycbcr = false;
    }
  }
  TIFFSetField(tiff, TIFFTAG_PHOTOMETRIC, is_ycbcr ? PHOTOMETRIC_YCBCR : PHOTOMETRIC_RGB);
  if (is_ycbcr && !are_in_planes_) TIFFSetField(tiff, TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB);
}

std::optional<JpegColours> TiffChunks::first_jpeg_colours() const {
  constexpr std::uint32_t kMostLeftOut = 1 << 20;
  const std::uint32_t chunks = std::min(count(), kMostLeftOut);
  std::uint32_t index = 0;
  while (index < chunks && is_left_out(index)) ++index;
  return index < chunks ? jpeg_colours(stored(index).value_or("")) : std::nullopt;
}

std::int64_t TiffChunks::room_for_planes(const TiffFile& file) {
  TIFF* tiff = file.get();
  if (TIFFIsTiled(tiff) != 0) {
    if (file.tag<std::uint32_t>(TIFFTAG_TILEDEPTH, 1) != 1) return 1;
    return file.tag<std::uint32_t>(TIFFTAG_IMAGEDEPTH, 1);
  }
  const bool is_plain =
      short_tag(file, TIFFTAG_COMPRESSION, COMPRESSION_NONE) == COMPRESSION_NONE &&
      short_tag(file, TIFFTAG_PHOTOMETRIC, 0) <= PHOTOMETRIC_PALETTE;
  // A volume in planes has all of its first sample before any of its second.
  const bool is_volume_in_planes =
      file.tag<std::uint32_t>(TIFFTAG_IMAGEDEPTH, 1) > 1 &&
      short_tag(file, TIFFTAG_PLANARCONFIG, 0) == PLANARCONFIG_SEPARATE;
  const std::uint64_t start = TIFFGetStrileOffset(tiff, 0);
  const std::uint64_t directory = TIFFCurrentDirOffset(tiff);
  const std::uint64_t end = directory > start ? directory : file.size();
  if (!is_plain || is_volume_in_planes || plane_bytes(file) == 0 || start > end) return 1;
  return static_cast<std::int64_t>((end - start) / plane_bytes(file));
}

int TiffChunks::side(ttag_t tag, std::uint32_t fallback) const {
  const std::uint32_t length = file_.tag(tag, fallback);
  if (length == 0) refuse("the TIFF file is malformed: it gives a width or height of 0");
  return static_cast<int>(std::min<std::uint32_t>(length, std::numeric_limits<int>::max()));
}

std::uint32_t TiffChunks::count() const {
  return are_tiles_ ? TIFFNumberOfTiles(file_.get()) : TIFFNumberOfStrips(file_.get());
}

bool TiffChunks::is_deflate() const {
  return compression_ == COMPRESSION_DEFLATE || compression_ == COMPRESSION_ADOBE_DEFLATE;
}

std::uint64_t TiffChunks::row_bytes() const {
  return are_tiles_ ? TIFFTileRowSize64(file_.get()) : TIFFScanlineSize64(file_.get());
}

std::uint64_t TiffChunks::bytes() const {
  return are_tiles_ ? TIFFTileSize64(file_.get()) : TIFFStripSize64(file_.get());
}

std::uint64_t TiffChunks::scratch_bytes() const {
  // A chunk past the limit is refused before anything is allocated for it.
  const std::uint64_t chunk = bytes() <= kMaxChunkBytes ? bytes() : 0;
  // libtiff copies a chunk as it is stored, and the list of where they all lie.
  const std::uint64_t total =
      chunk + file_.size() + 32 * std::min<std::uint64_t>(count(), file_.size());
  // The predictor for floats copies a row.
  const std::uint64_t row = std::min(chunk, row_bytes());
  if (is_jpeg_2000(compression_)) return total + jpeg_2000_scratch_bytes(chunk * 8 / bits_);
  if (is_deflate())
    return total + row + (count() == 1 || are_in_planes_ ? chunk + kMostPaddingBytes : 0);
  if (compression_ == COMPRESSION_NONE || compression_ == COMPRESSION_PACKBITS ||
      compression_ == COMPRESSION_LZW) {
    return total + row;
  }
  // The others may hold a chunk again, as coefficients or as a window, or runs along a row.
  return total + 4 * chunk + std::uint64_t{32} * std::max(image_.width(), image_.height());
}

void TiffChunks::check() const {
  constexpr std::uint64_t kMaxPixelBytes = 32;
  constexpr std::uint64_t kSpareBytes = std::uint64_t{128} << 20;
  const std::int64_t covered = round_up<std::int64_t>(image_.width(), width_) *
                               round_up<std::int64_t>(image_.height(), height_);
  const std::uint64_t pixel_bytes = bytes() / width_ / height_;
  const auto spare =
      static_cast<std::int64_t>(kSpareBytes / std::max<std::uint64_t>(pixel_bytes, 8));
  if (covered > 4 * image_.pixels() + spare) {
    refuse("the TIFF file is malformed: its tiles of {}x{} are far larger than its image", width_,
           height_);
  }
  if (bytes() == 0 || bytes() > kMaxChunkBytes) {
    refuse("a strip or tile of the TIFF file has {} bytes; the limit is {}", bytes(),
           kMaxChunkBytes);
  }
  // Every interleaved channel is decoded, to keep one of them.
  const std::uint64_t decoded = bytes() * (covered / width_ / height_);
  const std::uint64_t most = kMaxChunkBytes + kMaxPixelBytes * image_.pixels();
  if (decoded > most) {
    refuse(
        "the TIFF file's interleaved channels have {} bytes; the limit for its size is {}; save "
        "them as planes or pages",
        decoded, most);
  }
  check_stored_bytes();
}

// Each chunk is read whole, and all of them may list the same large part of the file.
void TiffChunks::check_stored_bytes() const {
  const std::uint64_t plausible = 2 * bytes() + kSpareStoredBytes;
  const std::uint32_t chunks = count();
  std::uint64_t surplus = 0;
  int failed = 0;
  for (std::uint32_t chunk = 0; chunk < chunks && failed == 0; ++chunk) {
    const std::uint64_t stored = TIFFGetStrileByteCountWithErr(file_.get(), chunk, &failed);
    // One that is longer than the file is refused as truncated when it is read.
    if (stored > plausible) surplus += std::min<std::uint64_t>(stored, file_.size());
  }
  if (surplus > file_.size()) refuse("the TIFF file is malformed: its strips or tiles overlap");
}

void TiffChunks::verify_checksums() const {
  if (!is_deflate()) return;
  const auto chunk = std::make_unique_for_overwrite<char[]>(bytes());
  const int samples =
      are_in_planes_ ? std::min(short_tag(file_, TIFFTAG_SAMPLESPERPIXEL, 1), 4) : 1;
  for (int sample = 0; sample < samples; ++sample) {
    for (int row = 0; row < divide_up<std::int64_t>(image_.height(), height_); ++row) {
      for (int column = 0; column < divide_up<std::int64_t>(image_.width(), width_); ++column) {
        inflate(index_at({column * width_, row * height_}, sample), 0, {chunk.get(), bytes()});
      }
    }
  }
}

std::uint32_t TiffChunks::index_at(Point corner, int sample) const {
  const auto plane = static_cast<std::uint16_t>(sample);
  return are_tiles_ ? TIFFComputeTile(file_.get(), corner.x, corner.y, depth_, plane)
                    : TIFFComputeStrip(file_.get(), corner.y, plane);
}

bool TiffChunks::is_left_out(std::uint32_t index) const {
  int failed = 0;
  return are_tiles_ && TIFFGetStrileByteCountWithErr(file_.get(), index, &failed) == 0 &&
         failed == 0;
}

std::optional<std::string_view> TiffChunks::stored(std::uint32_t index) const {
  int failed = 0;
  const std::uint64_t size = TIFFGetStrileByteCountWithErr(file_.get(), index, &failed);
  if (failed != 0) return std::nullopt;
  if (size == 0) return "";
  std::uint64_t offset = TIFFGetStrileOffset(file_.get(), index);
  if (!are_tiles_ && depth_ > 0) offset += depth_ * plane_bytes(file_);
  if (maker_ == TiffMaker::kZeissLsm && compression_ != COMPRESSION_NONE) {
    // An LSM file lists how long a strip is when decoded, and not how long it is stored.
    return file_.bytes().part(offset, 2 * bytes() + kSpareStoredBytes);
  }
  const std::string_view part = file_.bytes().part(offset, size);
  return part.size() == size ? std::optional(part) : std::nullopt;
}

std::string_view TiffChunks::require_stored(std::uint32_t index) const {
  const std::optional<std::string_view> part = stored(index);
  if (!part) TiffFile::refuse_as_truncated();
  return *part;
}

void TiffChunks::decode(std::uint32_t index, Point used, std::span<char> chunk) {
  const std::size_t least_bytes = used.y * row_bytes();
  if (is_jpeg_2000(compression_)) {
    decode_jpeg_2000(index, used, chunk);
    return;
  }
  if (is_deflate()) {
    inflate(index, least_bytes, chunk);
    if (finish_inflated(chunk.first(least_bytes))) return;
  }
  decode_with_libtiff(index, least_bytes, chunk);
}

void TiffChunks::inflate(std::uint32_t index, std::size_t least_bytes,
                         std::span<char> chunk) const {
  std::string_view stream = require_stored(index);
  std::string mirrored;
  if (short_tag(file_, TIFFTAG_FILLORDER, FILLORDER_MSB2LSB) == FILLORDER_LSB2MSB) {
    mirrored = stream;
    TIFFReverseBits(reinterpret_cast<std::uint8_t*>(mirrored.data()), std::ssize(mirrored));
    stream = mirrored;
  }
  const Decompressor inflater = make_decompressor();
  std::size_t size = 0;
  const auto inflate_into = [&](char* room, std::size_t room_bytes) {
    // With this argument, libdeflate accepts bytes after the end of the stream.
    std::size_t consumed = 0;
    return libdeflate_zlib_decompress_ex(inflater.get(), stream.data(), stream.size(), room,
                                         room_bytes, &consumed, &size);
  };
  libdeflate_result result = inflate_into(chunk.data(), chunk.size());
  if (result == LIBDEFLATE_INSUFFICIENT_SPACE && (count() == 1 || are_in_planes_) &&
      height_ == image_.height()) {
    const auto padded = std::make_unique_for_overwrite<char[]>(chunk.size() + kMostPaddingBytes);
    result = inflate_into(padded.get(), chunk.size() + kMostPaddingBytes);
    std::memcpy(chunk.data(), padded.get(), chunk.size());
  }
  if (result != LIBDEFLATE_SUCCESS || size < least_bytes) {
    refuse(
        "the TIFF file is malformed: {} {} is damaged, and fails deflate's checks or zlib's "
        "checksum",
        are_tiles_ ? "tile" : "strip", index);
  }
}

bool TiffChunks::finish_inflated(std::span<char> rows) const {
  const int predictor = short_tag(file_, TIFFTAG_PREDICTOR, PREDICTOR_NONE);
  const bool is_swapped = TIFFIsByteSwapped(file_.get()) != 0;
  if (predictor == PREDICTOR_NONE && !is_swapped) return true;
  const bool is_differenced = predictor == PREDICTOR_HORIZONTAL;
  if (predictor != PREDICTOR_NONE && !is_differenced) return false;
  const auto finish = [&]<class Sample>(void (*swap)(Sample*, tmsize_t)) {
    if (is_swapped && swap != nullptr)
      swap(reinterpret_cast<Sample*>(rows.data()),
           static_cast<tmsize_t>(rows.size() / sizeof(Sample)));
    if (is_differenced) add_up_rows<Sample>(rows, row_bytes(), interleaved_);
    return true;
  };
  if (bits_ == 8) return finish.operator()<std::uint8_t>(nullptr);
  if (bits_ == 16) return finish(TIFFSwabArrayOfShort);
  return bits_ == 32 && finish(TIFFSwabArrayOfLong);
}

void TiffChunks::decode_jpeg_2000(std::uint32_t index, Point used, std::span<char> chunk) const {
  const bool is_ycbcr =
      is_tagged_ycbcr_ || (maker_ == TiffMaker::kAperio && compression_ == kAperioJpeg2000YCbCr);
  cytomill::decode_jpeg_2000(require_stored(index),
                             {{width_, height_}, used, interleaved_, bits_ / 8, is_ycbcr}, chunk);
}

void TiffChunks::decode_with_libtiff(std::uint32_t index, std::size_t least_bytes,
                                     std::span<char> chunk) {
  TIFF* tiff = file_.get();
  const auto least = static_cast<tmsize_t>(least_bytes);
  if (!are_tiles_ && (depth_ > 0 || maker_ == TiffMaker::kZeissLsm)) {
    // These strips are not where libtiff would look for them, or not as long.
    std::string strip(require_stored(index));
    if (strip.empty()) TiffFile::refuse_as_truncated();
    file_.decode([&] {
      return TIFFReadFromUserBuffer(tiff, index, strip.data(), std::ssize(strip), chunk.data(),
                                    least) != 0;
    });
    return;
  }
  const auto read = are_tiles_ ? TIFFReadEncodedTile : TIFFReadEncodedStrip;
  file_.decode([&] { return read(tiff, index, chunk.data(), -1) >= least; },
               compression_ == COMPRESSION_JPEG ? stored(index).value_or("") : "");
}

}  // namespace cytomill
