#include "cpu/kernels/enlarging.h"

#include <algorithm>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "core/math/footprint.h"
#include "cpu/kernels/row_pair.h"
#include "cpu/simd/resize.h"

namespace cytomill::cpu {
namespace {

using simd::SampleGroup;

std::vector<SampleGroup> groups_along(const Resampling& axis, int channels) {
  const int samples = static_cast<int>(axis.to) * channels;
  std::vector<SampleGroup> groups(divide_up(samples, SampleGroup::kResults));
  for (int i = 0; i < samples; ++i) {
    SampleGroup& group = groups[i / SampleGroup::kResults];
    const int place = i % SampleGroup::kResults;
    const Footprint between(axis, i / channels);
    if (place == 0) group.start = between.first * channels;
    group.neighbours[place] = {
        static_cast<std::uint8_t>(between.first * channels + i % channels - group.start),
        static_cast<std::uint8_t>(between.last * channels + i % channels - group.start)};
    group.second_weights[place] = static_cast<std::int32_t>(between.last_weight);
  }
  return groups;
}

class EnlargedRows final : public RowStream {
 public:
  EnlargedRows(const LazyImage& input, const Resize& resize,
               std::shared_ptr<const std::vector<SampleGroup>> groups)
      : input_(input),
        resize_(resize),
        groups_(std::move(groups)),
        input_samples_(input.shape.width * input.shape.channels),
        samples_(static_cast<int>(resize.across.to) * input.shape.channels),
        padded_(input_samples_ + SampleGroup::kReach) {}

  const void* row(int y, void* buffer) override {
    cancellation_point(samples_);
    const Footprint between(resize_.down, y);
    const std::int32_t* upper = widened(between.first);
    const std::int32_t* lower = widened(between.last);
    simd::resize().blend_rows(upper, between.first_weight / resize_.total_weight, lower,
                              between.last_weight / resize_.total_weight, samples_,
                              static_cast<std::uint8_t*>(buffer));
    return buffer;
  }

 private:
  const std::int32_t* widened(int index) {
    const auto widen = [&](std::vector<std::int32_t>& sums) {
      std::copy_n(input_.row<std::uint8_t>(index), input_samples_, padded_.begin());
      simd::resize().widen_row(padded_.data(), *groups_,
                               static_cast<std::int32_t>(resize_.across.total_weight()),
                               sums.data());
    };
    return rows_.get(index, groups_->size() * SampleGroup::kResults, widen).data();
  }

  RowReader input_;
  Resize resize_;
  std::shared_ptr<const std::vector<SampleGroup>> groups_;
  int input_samples_;
  int samples_;
  std::vector<std::uint8_t> padded_;
  RowPair<std::int32_t> rows_;
};

}  // namespace

bool enlarges_bytes(const Shape& from, const Shape& to) {
  return from.type == Type::kU8 && to.width > from.width && to.height > from.height &&
         Resize(from, to).total_weight <= simd::kMostBlendedWeight;
}

LazyImage enlarge_bytes(const LazyImage& input, const Shape& result, const Resize& resize) {
  const auto groups = std::make_shared<const std::vector<SampleGroup>>(
      groups_along(resize.across, result.channels));
  return filtered<EnlargedRows>(input, result, 0, resize, groups);
}

}  // namespace cytomill::cpu
