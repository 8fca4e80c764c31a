#pragma once

// How steps are fused: each pulls rows from the one before, so the rows between them stay in cache.

#include <cstdint>
#include <functional>
#include <memory>

#include "core/image/image.h"
#include "cpu/runtime/workspace.h"

namespace cytomill::cpu {

// One thread's pass over an image. It may start at any row, and then goes down one at a time.
class RowStream {
 public:
  virtual ~RowStream() = default;

  // Returns row y, either written into `buffer` or where it is already stored. The pointer is good
  // until the next call. A mask's row is whole words, with its spare bits clear.
  virtual const void* row(int y, void* buffer) = 0;

  // Like row(), but always leaves the row in `buffer`.
  void write_row(int y, void* buffer, const Shape& shape);
};

// An image whose rows are computed when they are asked for.
struct LazyImage {
  Workspace* workspace;
  Shape shape;
  // How many rows above and below a band its streams compute as well.
  int halo;
  // The pixels of the largest image on the way to this one, which is a measure of the work.
  std::int64_t pixels;
  // Starts a pass over the rows. Thread-safe.
  std::function<std::unique_ptr<RowStream>()> open;
  // Null unless the rows lie in memory already.
  std::shared_ptr<const Image> image{};

  [[nodiscard]] std::vector<Band> bands(int further_halo = 0) const {
    return workspace->bands(shape.height, pixels, halo + further_halo);
  }
};

// A lazy image whose rows are those of `image`, which it borrows.
LazyImage view(Workspace& workspace, const Image& image);
Image compute(const LazyImage& lazy);
// Computes the rows into memory, for a step that reads its input twice.
LazyImage stored(const LazyImage& lazy);
LazyImage stored(Workspace& workspace, Image image);

// The result of a step that reads `halo` rows each way. Its streams are Stream(input,
// settings...).
template <class Stream, class... Settings>
LazyImage filtered(const LazyImage& input, const Shape& shape, int halo,
                   const Settings&... settings) {
  return {input.workspace, shape, input.halo + halo, input.pixels,
          [input, settings...] { return std::make_unique<Stream>(input, settings...); }};
}

// Each row of the result follows from the same row of the inputs. `map` must be thread-safe.
using RowMap = std::function<void(const void* row, void* result)>;
using RowPairMap = std::function<void(const void* row, const void* other, void* result)>;
LazyImage map_rows(const LazyImage& input, const Shape& shape, const RowMap& map);
LazyImage map_rows(const LazyImage& input, const LazyImage& other, const Shape& shape,
                   const RowPairMap& map);

// Reads a lazy image's rows, with a buffer of its own for those that must be computed.
class RowReader {
 public:
  explicit RowReader(const LazyImage& input)
      : width_(input.shape.width),
        stream_(input.open()),
        buffer_(*input.workspace, input.image ? 1 : input.shape.stride()) {}

  template <class Sample = void>
  const Sample* row(int y) {
    cancellation_point(width_);
    return static_cast<const Sample*>(stream_->row(y, buffer_.data()));
  }

 private:
  int width_;
  std::unique_ptr<RowStream> stream_;
  Buffer<std::byte> buffer_;
};

}  // namespace cytomill::cpu
