#pragma once

// What processing a slide needs from the server: a way to run tiles, and its limits.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string_view>

#include "codec/jpeg/tiles.h"
#include "pipeline/execute/execute.h"

namespace cytomill::slide {

// Runs a slide's tiles on a back end, and accounts for the slide's memory. Several threads call it
// at once.
class TileExecutor {
 public:
  struct Input {
    std::function<Decoded()> read;  // If memory runs out, it may be called a second time.
    // The same pixels, still coded, which the back end's decoder may take instead.
    std::optional<JpegTiles> jpeg_tiles{};
    std::string_view decoder{};  // run() sets it if that decoder took the offer.
  };

  virtual ~TileExecutor() = default;

  virtual Backend& backend() = 0;
  // If not, a tile may go to any of several GPUs, and so cannot read what another has shelved.
  [[nodiscard]] virtual bool has_one_device() const { return true; }
  // Runs a plan, once it has had its turn for a lane.
  virtual Execution run(Plan plan, std::span<Input> inputs) = 0;
  // Throws if the result is no longer wanted.
  virtual void check() = 0;
  // Announces more memory, which the slide holds until it ends. Throws if there is no room.
  virtual void reserve(std::uint64_t bytes) = 0;
};

// The limits that a server's flags set for slides.
struct SlideLimits {
  Limits limits{};
  // The most pixels of a tile with its halo, or of a slide in one piece.
  std::int64_t piece_pixels = 128'000'000;
  std::int64_t slide_pixels = 40'000'000'000;
  std::size_t objects = 100'000'000;
  // A slide takes fewer threads if their tiles would not fit in that memory.
  int threads = 1;
  std::uint64_t tile_bytes = std::uint64_t{3} << 30;
};

}  // namespace cytomill::slide
