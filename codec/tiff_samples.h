#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "codec/tiff_file.h"
#include "core/image.h"

namespace cytomill {

// What the numbers in the open directory of a TIFF file mean, and how they become an image's.
class TiffSamples {
 public:
  // Refuses a kind of pixel that cannot be read. `part` is below parts().
  TiffSamples(const TiffFile& file, int part);

  [[nodiscard]] Type type() const;
  [[nodiscard]] int channels() const { return model_ == Model::kGrey ? 1 : 3; }
  // How many images the directory holds: the grey or colour one, and a grey one for each further
  // channel that is not alpha.
  [[nodiscard]] int parts() const { return parts_; }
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
  };

  // Puts part of a row into the image. Where samples come in planes, these must come in order.
  void place(const Run& run, Image& image) const;

 private:
  enum class Model : std::uint8_t { kGrey, kRgb, kPalette, kCmyk, kOther };

  void choose_model(const TiffFile& file, int part);
  void read_palette(const TiffFile& file);
  [[nodiscard]] double stored(const char* row, std::size_t index) const;
  [[nodiscard]] double level(double value) const;
  template <class Sample>
  void place_sample(const Run& run, int sample, Sample* pixels) const;

  int bits_;
  int format_;
  int samples_;
  Model model_ = Model::kGrey;
  bool is_inverted_ = false;
  int parts_ = 1;
  int first_ = 0;
  std::vector<std::array<std::uint8_t, 3>> palette_;
};

}  // namespace cytomill
