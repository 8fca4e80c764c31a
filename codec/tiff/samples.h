#pragma once

#include <cstdint>

#include "codec/palette.h"
#include "codec/tiff/file.h"
#include "codec/tiff/plane.h"
#include "core/image/image.h"
#include "core/image/source.h"

namespace cytomill {

// What the numbers in the open directory of a TIFF file mean, and how they become an image's.
class TiffSamples {
 public:
  static constexpr int kMost = 256;

  // Refuses a kind of pixel that cannot be read.
  TiffSamples(const TiffFile& file, const TiffPlane& plane, const ReadOptions& options);

  // Whether the first three of that many samples are one colour image.
  static bool is_rgb(int photometric, int samples, TiffMaker maker);

  [[nodiscard]] Type type() const;
  [[nodiscard]] int channels() const;
  [[nodiscard]] bool can_be_labels() const;
  // Whether it is in a colour space that libtiff must turn into RGB, so that place() does not
  // apply.
  [[nodiscard]] bool needs_libtiff() const { return model_ == Model::kOther; }

  // Which of a pixel's samples are needed: from first() to before end().
  [[nodiscard]] int first() const { return first_; }
  [[nodiscard]] int end() const;

  struct Run {
    const char* data;
    int sample;  // The first of each pixel's in `data`.
    int samples;
    int skipped;  // Pixels at the start of `data`.
    int x;
    int y;
    int pixels;
    Point corner;  // Where the image lies in the page.
  };

  // Puts part of a row into the image. Where samples come in planes, these must come in order.
  void place(const Run& run, Image& image) const;

 private:
  enum class Model : std::uint8_t { kGrey, kRgb, kPalette, kCmyk, kOther };

  void choose_model(const TiffFile& file, const TiffPlane& plane);
  void read_palette(const TiffFile& file);
  [[nodiscard]] double stored(const char* row, std::size_t index) const;
  [[nodiscard]] double level(double value) const;
  template <class Sample>
  void place_sample(const Run& run, int sample, Sample* pixels) const;
  void place_labels(const Run& run, Label* labels) const;

  ReadOptions options_;
  int bits_;
  int format_;
  int samples_;
  int first_;
  Model model_ = Model::kGrey;
  bool is_inverted_ = false;
  Palette palette_;
  Calibration calibration_;
};

}  // namespace cytomill
