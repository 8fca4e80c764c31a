#include "cpu/runs/sums.h"

#include <algorithm>
#include <utility>

#include "core/base/cancellation.h"
#include "cpu/simd/objects.h"

namespace cytomill::cpu {
namespace {

// Runs are too short for the kernel, so their samples are gathered first.
template <class Sample>
void add_channel(std::span<const Run> runs, std::span<const std::uint32_t> chosen,
                 const Image& image, int channel, Moments& moments) {
  constexpr int kRoom = 1024;
  Sample gathered[kRoom];
  int count = 0;
  const auto flush = [&] {
    simd::objects().add_moments(image.type(), gathered, std::exchange(count, 0), moments);
  };
  const int channels = image.channels();
  // An object's rows lie far apart, and the processor does not foresee them.
  for (const std::uint32_t index : chosen.first(std::min<std::size_t>(chosen.size(), 64))) {
    const Run run = runs[index];
    for (const int x : {run.start, run.end - 1})
      __builtin_prefetch(image.row<Sample>(run.y) + x * channels);
  }
  for (const std::uint32_t index : chosen) {
    cancellation_point(runs[index].length());
    const Run run = runs[index];
    const Sample* row = image.row<Sample>(run.y) + channel;
    for (int x = run.start; x < run.end;) {
      if (count == kRoom) flush();
      const int taken = std::min(run.end - x, kRoom - count);
      Sample* into = gathered + count;
      for (int i = 0; i < taken; ++i) into[i] = row[(x + i) * channels];
      count += taken;
      x += taken;
    }
  }
  flush();
}

template <class Sample, class Gathered>
void gather(std::span<const Run> runs, std::span<const std::uint32_t> chosen, const Image& image,
            int channel, std::vector<Gathered>& gathered) {
  std::size_t next = gathered.size();
  std::size_t size = next;
  for (const std::uint32_t index : chosen) size += runs[index].length();
  gathered.resize(size);
  const int channels = image.channels();
  for (const std::uint32_t index : chosen) {
    const Run run = runs[index];
    cancellation_point(run.length());
    for (int x = run.start; x < run.end; ++x)
      gathered[next++] = image.row<Sample>(run.y)[x * channels + channel];
  }
}

}  // namespace

void add_run(const Run& run, ShapeSums& sums) {
  const auto squares_below = [](std::uint64_t x) { return x * (x - 1) * (2 * x - 1) / 6; };
  const auto y = static_cast<std::uint64_t>(run.y);
  const auto first = static_cast<std::uint64_t>(run.start);
  const auto last = static_cast<std::uint64_t>(run.end - 1);
  const auto length = static_cast<std::uint64_t>(run.length());
  const std::uint64_t x_total = (first + last) * length / 2;
  sums.totals[ShapeSums::kArea] += length;
  sums.totals[ShapeSums::kX] += x_total;
  sums.totals[ShapeSums::kY] += y * length;
  sums.add_product(ShapeSums::kXx, squares_below(last + 1) - squares_below(first));
  sums.add_product(ShapeSums::kYy, y * y * length);
  sums.add_product(ShapeSums::kXy, y * x_total);
  for (const auto& [which, value] : {std::pair{ShapeSums::kLeft, ~first},
                                     {ShapeSums::kTop, ~y},
                                     {ShapeSums::kRight, last},
                                     {ShapeSums::kBottom, y}}) {
    sums.extremes[which] = std::max(sums.extremes[which], value);
  }
}

void add_outline(const Run& run, const Image& labels, ShapeSums& sums) {
  simd::objects().add_outline(run, labels.rows<Label>(), sums);
}

void add_intensities(std::span<const Run> runs, std::span<const std::uint32_t> chosen,
                     const Image& image, Moments* intensities) {
  with_sample_type(image.type(), [&]<class Sample>(Sample) {
    for (int i = 0; i < image.channels(); ++i)
      add_channel<Sample>(runs, chosen, image, i, intensities[i]);
  });
}

void gather_samples(std::span<const Run> runs, std::span<const std::uint32_t> chosen,
                    const Image& image, int channel, std::vector<float>& samples) {
  with_sample_type(image.type(), [&]<class Sample>(Sample) {
    gather<Sample>(runs, chosen, image, channel, samples);
  });
}

void gather_labels(std::span<const Run> runs, std::span<const std::uint32_t> chosen,
                   const Image& image, std::vector<Label>& labels) {
  gather<Label>(runs, chosen, image, 0, labels);
}

}  // namespace cytomill::cpu
