#pragma once

#include <array>
#include <bitset>
#include <cstdint>
#include <span>

namespace cytomill {

// The colours of an indexed image. Those past the end of a short palette are black.
class Palette {
 public:
  using Colour = std::array<std::uint8_t, 3>;
  static constexpr std::size_t kMostColours = 256;

  void add(const Colour& colour) {
    colours_.at(size_++) = colour;
    is_grey_ = is_grey_ && colour[0] == colour[1] && colour[0] == colour[2];
    levels_.set(colour[0]);
  }

  // An image whose palette is all grey has one channel.
  [[nodiscard]] int channels() const { return is_grey_ ? 1 : 3; }
  [[nodiscard]] std::span<const std::uint8_t> colour(std::uint8_t index) const {
    return std::span(colours_[index]).first(channels());
  }

  // The object that an index stands for, in a label image. Programs that shrink files turn grey
  // levels into a palette, so those count, unless two indices share one.
  [[nodiscard]] std::uint8_t label(std::uint8_t index) const {
    return is_grey_ && levels_.count() == size_ && index < size_ ? colours_[index][0] : index;
  }

  // Whether the image can be read as labels. With one bit a pixel, black and white are a mask
  // instead.
  [[nodiscard]] bool can_be_labels(int bits) const { return bits > 1 || !is_grey_; }

 private:
  std::array<Colour, kMostColours> colours_{};
  std::size_t size_ = 0;
  bool is_grey_ = true;
  std::bitset<kMostColours> levels_;
};

}  // namespace cytomill
