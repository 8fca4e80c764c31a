#pragma once

// Masks and label images as runs. Steps on objects then take time for each run, not each pixel.

#include <cstdint>
#include <span>
#include <vector>

#include "core/image/image.h"
#include "core/image/run.h"
#include "cpu/runtime/workspace.h"

namespace cytomill::cpu {

// An image's runs in raster order: each as long as it can be, and none of the background.
class Runs {
 public:
  // Finds the runs of a label image, or of a mask, whose runs all have the label 1.
  Runs(Workspace& workspace, const Image& image);
  // Makes the runs of a mask that is set everywhere.
  Runs(Workspace& workspace, const Shape& size);

  [[nodiscard]] std::span<Run> all() { return {runs_.data(), runs_.size()}; }
  [[nodiscard]] std::span<const Run> all() const { return {runs_.data(), runs_.size()}; }
  [[nodiscard]] std::span<const Run> row(int y) const {
    return all().subspan(row_starts_[y], row_starts_[y + 1] - row_starts_[y]);
  }
  [[nodiscard]] std::uint32_t index_of(const Run& run) const {
    return static_cast<std::uint32_t>(&run - runs_.data());
  }
  [[nodiscard]] Label highest_label() const;
  // How many different labels there are.
  [[nodiscard]] Label count_objects() const;

  // For a mask's runs: numbers its connected parts in raster order of their first pixels, and
  // returns their count. `connectivity` is 4 or 8.
  Label label_components(int connectivity);
  // Numbers the objects in raster order of their first pixels, and returns their count.
  Label renumber();

  [[nodiscard]] Image draw() const;

 private:
  Workspace* workspace_;
  Shape shape_;
  Buffer<Run> runs_;
  std::vector<std::uint32_t> row_starts_;
};

// An index of runs by their objects, which keeps each object's runs in order.
class RunsByLabel {
 public:
  // No label is above `count`.
  RunsByLabel(Workspace& workspace, std::span<const Run> runs, Label count);

  // One object's runs, as indices into `runs`.
  std::span<const std::uint32_t> operator[](Label label) const {
    return {order_.data() + ends_[label - 1], order_.data() + ends_[label]};
  }

  // Calls work(label) for each, on several threads.
  template <class Work>
  void for_each(const Work& work) const {
    const auto count = static_cast<int>(ends_.size() - 1);
    workspace_.for_each(workspace_.bands(count, kPixelsPerRun * order_.size()), [&](Band band) {
      for (int i = band.first; i < band.end; ++i) {
        cancellation_point(kPixelsPerRun);
        work(static_cast<Label>(i + 1));
      }
    });
  }

 private:
  // Work on a run takes about as long as a filter does on this many pixels.
  static constexpr std::int64_t kPixelsPerRun = 64;

  Workspace& workspace_;
  std::vector<std::uint32_t> ends_;
  Buffer<std::uint32_t> order_;
};

}  // namespace cytomill::cpu
