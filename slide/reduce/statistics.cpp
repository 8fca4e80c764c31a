#include "pipeline/steps/statistics.h"

#include <algorithm>
#include <mutex>

#include "cpu/runs/sums.h"
#include "cpu/simd/objects.h"
#include "slide/reduce/tile_reducer.h"

namespace cytomill::slide {
namespace {

class Statistics final : public TileReducer {
 public:
  using TileReducer::TileReducer;

  Needs begin_pass(int) override {
    if (!measures_sharpness(step())) return {{input()}};
    return {{derive("laplacian neighbors=4 signed=true"), derive("sobel axis=x"),
             derive("sobel axis=y")}};
  }

  void take(const TilePixels& pixels) override {
    const Rect inner = pixels.inner();
    Totals own{};
    for (std::size_t i = 0; i < pixels.images.size(); ++i) {
      const Image& image = *pixels.images[i];
      const std::size_t pixel_bytes = image.shape().row_bytes() / image.width();
      for (int y = inner.top; y < inner.bottom; ++y) {
        cpu::simd::objects().add_moments(image.type(),
                                         image.row<char>(y) + inner.left * pixel_bytes,
                                         inner.width() * image.channels(), own[i == 0 ? 0 : 1]);
      }
    }
    const std::scoped_lock lock(mutex_);
    for (std::size_t i = 0; i < own.size(); ++i) cpu::join(own[i], totals_[i]);
    samples_ += pixels.area.pixels() * step().input_shape().channels;
  }

  void end_pass(int) override {
    node().table = statistics_table(step(), totals_, samples_);
    for (const Column& column : node().table.columns) {
      report(column.name, std::get<std::vector<double>>(column.cells).front());
    }
  }

 private:
  std::mutex mutex_;
  Totals totals_{};
  std::int64_t samples_ = 0;
};

}  // namespace

TileReducerPtr make_statistics_reducer(TilingContext& context, Slot slot) {
  return std::make_unique<Statistics>(context, slot);
}

}  // namespace cytomill::slide
