#pragma once

// How a step runs on a slide that is cut into tiles. Each catalogue entry states this, and slide/
// plans its passes from it without knowing any step by name.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <variant>

namespace cytomill {

struct Step;

// Gives a planned step's halo: how many pixels around a tile it reads. It is called only once all
// of the step's arguments are known.
using Halo = int (*)(const Step&);

template <int kPixels>
int fixed_halo(const Step&) {
  return kPixels;
}

// What has to be combined from all tiles. slide/reduce has a TileReducer for each.
enum class Reduction : std::uint8_t {
  kThreshold,     // A histogram, from which a threshold is chosen.
  kPercentiles,   // The values at two percentiles.
  kMoments,       // Sums of the samples.
  kSharpness,     // Sums of the Laplacian and of the gradient.
  kHysteresis,    // Chains of weak edge pixels that hold a strong one.
  kHoles,         // Background that is not connected to the border.
  kComponents,    // A mask's connected parts.
  kKeptNumbers,   // Objects that take the numbers of an operand's, as basins do of their markers.
  kMeasurements,  // A table row for each object.
  kSelection,     // The objects whose measurements lie in given ranges.
  kObjectMeans,   // Each object's mean colour.
  kWholeTables,   // Nothing further: the step reads tables, once they are complete.
};

struct Tiling {
  enum class Kind : std::uint8_t {
    kLocal,       // A tile with its halo gives the exact result, as for a filter.
    kReduction,   // Every tile must be seen first, as for an automatic threshold.
    kPerClump,    // A tile is exact if its halo holds each clump of a mask whole.
    kWholeImage,  // It cannot run in tiles: it moves pixels, or any pixel can change any other.
  };

  // An ordinary step that one operand goes through first, written as in pipeline text. It does the
  // part of the work that depends on the whole image, so that the rest is local.
  struct Preparation {
    std::size_t operand;
    std::string step;
  };

  static Tiling local(Halo halo) { return {.kind = Kind::kLocal, .halo = halo}; }
  static Tiling pointwise() { return local(fixed_halo<0>); }
  static Tiling reduced(Reduction reduction, Halo halo = fixed_halo<0>) {
    return {.kind = Kind::kReduction, .halo = halo, .reduction = reduction};
  }
  static Tiling per_clump(std::optional<std::size_t> mask, Halo halo = fixed_halo<0>) {
    return {.kind = Kind::kPerClump, .halo = halo, .clump_mask = mask};
  }
  static Tiling whole_image() { return {}; }

  Kind kind = Kind::kWholeImage;
  // For kPerClump, this is the halo before any is added for the clumps.
  Halo halo = fixed_halo<0>;
  // Always set for kReduction. A step of kind kPerClump has one if it makes objects.
  std::optional<Reduction> reduction{};
  // For kPerClump: the operand whose 8-connected parts are the clumps. Without one, the whole image
  // is one clump.
  std::optional<std::size_t> clump_mask{};
  // Whether the result is 0 outside those clumps.
  bool stays_in_clumps = false;
  std::optional<Preparation> preparation{};
};

// A fixed tiling, or a function that chooses one by a step's arguments and operands. The function
// must not read numeric arguments, which may be known only at run time.
using TilingRule = std::variant<Tiling, Tiling (*)(const Step&)>;

}  // namespace cytomill
