#include "codec/tiff/samples.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <limits>
#include <span>

#include "codec/bytes.h"
#include "codec/foreign_samples.h"
#include "core/base/refuse.h"
#include "core/math/pixel.h"

namespace cytomill {
namespace {

double from_half(std::uint64_t bits) {
  const int exponent = static_cast<int>(bits >> 10 & 31);
  const auto fraction = static_cast<double>(bits & 1023);
  double size =
      exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(fraction + 1024, exponent - 25);
  if (exponent == 31) size = fraction == 0 ? HUGE_VAL : std::numeric_limits<double>::quiet_NaN();
  return (bits >> 15) != 0 ? -size : size;
}

// In microscopes' files, a palette or min-is-white only says how to display the stored values.
bool has_display_tables(TiffMaker maker) {
  return maker != TiffMaker::kOther && maker != TiffMaker::kAperio &&
         maker != TiffMaker::kHamamatsu;
}

}  // namespace

TiffSamples::TiffSamples(const TiffFile& file, const TiffPlane& plane, const ReadOptions& options)
    : options_(options),
      bits_(file.tag<std::uint16_t>(TIFFTAG_BITSPERSAMPLE, 1)),
      format_(file.tag<std::uint16_t>(TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_UINT)),
      samples_(file.tag<std::uint16_t>(TIFFTAG_SAMPLESPERPIXEL, 1)),
      first_(plane.sample) {
  if (format_ == SAMPLEFORMAT_VOID) format_ = SAMPLEFORMAT_UINT;
  const bool is_integer = (format_ == SAMPLEFORMAT_UINT || format_ == SAMPLEFORMAT_INT) &&
                          ((bits_ >= 1 && bits_ <= 32) || bits_ == 64);
  const bool is_float =
      format_ == SAMPLEFORMAT_IEEEFP && (bits_ == 16 || bits_ == 32 || bits_ == 64);
  if (!is_integer && !is_float) {
    refuse("TIFF samples of {} bits in format {} cannot be read; save them as integers or floats",
           bits_, format_);
  }
  if (samples_ > kMost) {
    refuse("the TIFF file has {} channels; the limit is {}", samples_, kMost);
  }
  choose_model(file, plane);
  if (end() > samples_ || (first_ > 0 && model_ != Model::kGrey) ||
      (options.as_labels && !can_be_labels())) {
    refuse("the TIFF file is malformed: its tags disagree about its channels");
  }
}

// An LSM file's channels are never the colours of a picture.
bool TiffSamples::is_rgb(int photometric, int samples, TiffMaker maker) {
  return photometric == PHOTOMETRIC_RGB && samples >= 3 && maker != TiffMaker::kZeissLsm;
}

void TiffSamples::choose_model(const TiffFile& file, const TiffPlane& plane) {
  const int photometric = file.tag<std::uint16_t>(
      TIFFTAG_PHOTOMETRIC, samples_ >= 3 ? PHOTOMETRIC_RGB : PHOTOMETRIC_MINISBLACK);
  const bool is_unsigned = format_ == SAMPLEFORMAT_UINT && bits_ <= 16;
  const bool is_ycbcr_jpeg =
      photometric == PHOTOMETRIC_YCBCR && samples_ == 3 &&
      file.tag<std::uint16_t>(TIFFTAG_COMPRESSION, 0) == COMPRESSION_JPEG &&
      file.tag<std::uint16_t>(TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG) == PLANARCONFIG_CONTIG;
  const bool applies_tables = first_ == 0 && !has_display_tables(plane.maker);

  if (is_ycbcr_jpeg || (first_ == 0 && is_rgb(photometric, samples_, plane.maker))) {
    model_ = Model::kRgb;
  } else if (photometric == PHOTOMETRIC_PALETTE && is_unsigned && bits_ <= 8 && applies_tables) {
    model_ = Model::kPalette;
    read_palette(file);
  } else if (photometric <= PHOTOMETRIC_PALETTE) {
    // A deeper image's palette only tints it for display; the measurements are its indices.
    is_inverted_ = photometric == PHOTOMETRIC_MINISWHITE && !has_display_tables(plane.maker);
    if (is_unsigned && bits_ >= 8) calibration_ = plane.calibration;
  } else if (photometric == PHOTOMETRIC_SEPARATED && samples_ >= 4 && is_unsigned) {
    model_ = Model::kCmyk;
    is_inverted_ = true;
  } else {
    model_ = Model::kOther;
    std::array<char, 1024> reason{};
    if (TIFFRGBAImageOK(file.get(), reason.data()) == 0) {
      refuse("the TIFF file's colours cannot be read ({}); save it as grey or RGB", reason.data());
    }
  }
}

void TiffSamples::read_palette(const TiffFile& file) {
  const std::uint16_t* red = nullptr;
  const std::uint16_t* green = nullptr;
  const std::uint16_t* blue = nullptr;
  if (TIFFGetField(file.get(), TIFFTAG_COLORMAP, &red, &green, &blue) == 0) {
    refuse("the TIFF file is malformed: its palette is missing");
  }
  const int colours = 1 << bits_;
  // Levels should have 16 bits, but some programs write 8.
  int shift = 0;
  for (int i = 0; i < colours; ++i) {
    if (std::max({red[i], green[i], blue[i]}) > 255) shift = 8;
  }
  const auto narrow = [shift](int wide) { return static_cast<std::uint8_t>(wide >> shift); };
  for (int i = 0; i < colours; ++i)
    palette_.add({narrow(red[i]), narrow(green[i]), narrow(blue[i])});
}

Type TiffSamples::type() const {
  if (options_.as_labels) return Type::kLabels;
  if (model_ == Model::kPalette || model_ == Model::kOther) return Type::kU8;
  if (format_ != SAMPLEFORMAT_UINT || bits_ > 16 || !calibration_.coefficients.empty())
    return Type::kF32;
  return bits_ > 8 ? Type::kU16 : Type::kU8;
}

int TiffSamples::channels() const {
  if (model_ == Model::kGrey || options_.as_labels) return 1;
  return model_ == Model::kPalette ? palette_.channels() : 3;
}

bool TiffSamples::can_be_labels() const {
  if (model_ == Model::kPalette) return palette_.can_be_labels(bits_);
  return model_ == Model::kGrey && bits_ > 1;
}

int TiffSamples::end() const {
  if (model_ == Model::kCmyk) return 4;
  return model_ == Model::kRgb ? 3 : first_ + 1;
}

// libtiff has put samples of whole bytes into this machine's order.
double TiffSamples::stored(const char* row, std::size_t index) const {
  const std::size_t size = bits_ / 8;
  const std::uint64_t bits = bits_ % 8 == 0 ? read_unsigned({row + index * size, size}, 0, size)
                                            : read_packed(row, index, bits_);
  if (format_ == SAMPLEFORMAT_UINT) return static_cast<double>(bits);
  if (format_ == SAMPLEFORMAT_INT) {
    return static_cast<double>(static_cast<std::int64_t>(bits << (64 - bits_)) >> (64 - bits_));
  }
  if (bits_ == 16) return from_half(bits);
  return bits_ == 32 ? same_bits<float>(static_cast<std::uint32_t>(bits)) : same_bits<double>(bits);
}

double TiffSamples::level(double value) const {
  if (!calibration_.coefficients.empty()) return calibration_.of(value);
  if (format_ == SAMPLEFORMAT_IEEEFP) return is_inverted_ ? 1 - value : value;
  if (format_ == SAMPLEFORMAT_INT) return is_inverted_ ? -1 - value : value;
  const double top = power_of_two(bits_) - 1;
  if (is_inverted_) value = top - value;
  return bits_ < 8 ? value * 255 / top : value;
}

template <class Sample>
void TiffSamples::place_sample(const Run& run, int sample, Sample* pixels) const {
  const double white = bits_ <= 8 ? 255 : power_of_two(bits_) - 1;
  for (int i = 0; i < run.pixels; ++i, pixels += channels()) {
    const double value =
        stored(run.data, std::size_t{1} * (run.skipped + i) * run.samples + (sample - run.sample));
    if (model_ == Model::kPalette) {
      std::ranges::copy(palette_.colour(static_cast<std::uint8_t>(value)), pixels);
    } else if (model_ == Model::kCmyk && sample == 3) {
      for (Sample& ink : std::span(pixels, 3)) ink = to_sample<Sample>(ink * level(value) / white);
    } else {
      // NaN and infinity go through as they are, to be refused with their position.
      pixels[sample - first_] =
          std::isfinite(value) ? to_sample<Sample>(level(value)) : static_cast<Sample>(value);
    }
  }
}

void TiffSamples::place_labels(const Run& run, Label* labels) const {
  const std::size_t size = bits_ / 8;
  const bool is_f32 = format_ == SAMPLEFORMAT_IEEEFP && bits_ == 32;
  for (int i = 0; i < run.pixels; ++i) {
    const std::size_t index =
        std::size_t{1} * (run.skipped + i) * run.samples + (first_ - run.sample);
    // Most pixels repeat the one before, and need no conversion.
    const char* sample = run.data + index * size;
    if (i > 0 && bits_ % 8 == 0 && std::equal(sample, sample + size, sample - run.samples * size)) {
      labels[i] = labels[i - 1];
      continue;
    }
    double number = stored(run.data, index);
    if (model_ == Model::kPalette) number = palette_.label(static_cast<std::uint8_t>(number));
    if (!calibration_.coefficients.empty()) number = calibration_.of(number);
    labels[i] =
        to_label(number, is_f32, options_, {run.corner.x + run.x + i, run.corner.y + run.y});
  }
}

void TiffSamples::place(const Run& run, Image& image) const {
  if (options_.as_labels) {
    place_labels(run, image.row<Label>(run.y) + run.x);
    return;
  }
  const bool is_as_stored = (model_ == Model::kGrey || model_ == Model::kRgb) && !is_inverted_ &&
                            run.samples == channels() && bits_ == bits_per_sample(type()) &&
                            (type() != Type::kF32 || format_ == SAMPLEFORMAT_IEEEFP);
  with_sample_type(type(), [&]<class Sample>(Sample) {
    Sample* pixels = image.row<Sample>(run.y) + run.x * channels();
    if (is_as_stored) {
      const std::size_t pixel_bytes = sizeof(Sample) * channels();
      std::memcpy(pixels, run.data + run.skipped * pixel_bytes, run.pixels * pixel_bytes);
      return;
    }
    const int last = std::min(end(), run.sample + run.samples) - 1;
    for (int sample = std::max(first_, run.sample); sample <= last; ++sample) {
      place_sample(run, sample, pixels);
    }
  });
}

}  // namespace cytomill
