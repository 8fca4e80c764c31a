#include "core/image/label_numbers.h"

#include <algorithm>

#include "core/base/cancellation.h"

namespace cytomill {
namespace {

// Most runs are long, and the compiler compares a block of pixels with vectors.
const Label* end_of_run(const Label* start, const Label* end) {
  constexpr int kBlock = 16;
  const Label* at = start + 1;
  for (; end - at >= kBlock && *at == *start; at += kBlock) {
    Label difference = 0;
#pragma GCC unroll 1
    for (int i = 0; i < kBlock; ++i) difference |= at[i] ^ *start;
    if (difference != 0) break;
  }
  while (at < end && *at == *start) ++at;
  return at;
}

template <class Visit>
void for_each_run(const Image& labels, const Visit& visit) {
  for (int y = 0; y < labels.height(); ++y) {
    cancellation_point(labels.width());
    const auto* end = labels.row<Label>(y) + labels.width();
    for (const auto* at = labels.row<Label>(y); at < end; at = end_of_run(at, end)) {
      if (*at != 0) visit(*at);
    }
  }
}

template <class Visit>
void for_each_run(const LabelRuns& labels, const Visit& visit) {
  for (int y = 0; y < labels.shape.height; ++y) {
    cancellation_point(labels.shape.width);
    labels.for_each_in_row(y, [&](Label label, std::uint32_t) {
      if (label != 0) visit(label);
    });
  }
}

// `from` and `to` may be one image.
template <class Change>
void change_labels(const Image& from, Image& to, const Change& change) {
  const int width = from.width();
  Label old_label = 0;
  Label new_label = 0;
  for (int y = 0; y < from.height(); ++y) {
    cancellation_point(width);
    const auto* source = from.row<Label>(y);
    auto* result = to.row<Label>(y);
    for (int x = 0; x < width; ++x) {
      if (source[x] != old_label) {
        old_label = source[x];
        new_label = old_label == 0 ? 0 : change(old_label);
      }
      result[x] = new_label;
    }
  }
}

// This serves for numbers that are too high to index a table.
template <class Labels>
std::vector<Label> sorted_numbers(const Labels& labels) {
  std::size_t runs = 0;
  for_each_run(labels, [&](Label) { ++runs; });
  std::vector<Label> numbers;
  numbers.reserve(runs);
  for_each_run(labels, [&](Label number) { numbers.push_back(number); });
  cancellable_sort(numbers, std::less());
  numbers.erase(std::ranges::unique(numbers).begin(), numbers.end());
  numbers.shrink_to_fit();
  return numbers;
}

template <class Labels>
std::vector<Label> used_numbers(const Labels& labels, const Shape& shape) {
  std::vector<bool> is_used(shape.pixels() + 1);
  Label highest = 0;
  for_each_run(labels, [&](Label number) {
    highest = std::max(highest, number);
    if (number < is_used.size()) is_used[number] = true;
  });
  if (highest >= is_used.size()) {
    is_used = std::vector<bool>();
    return sorted_numbers(labels);
  }
  std::vector<Label> numbers;
  numbers.reserve(std::count(is_used.begin(), is_used.begin() + highest + 1, true));
  for (Label number = 1; number <= highest; ++number) {
    if (is_used[number]) numbers.push_back(number);
  }
  return numbers;
}

}  // namespace

std::vector<Label> numbers_in(const Image& labels) {
  return used_numbers(labels, labels.shape());
}

Label count_objects(const LabelRuns& labels) {
  return static_cast<Label>(used_numbers(labels, labels.shape).size());
}

Label rank_of(Label number, std::span<const Label> numbers) {
  return std::ranges::upper_bound(numbers, number) - numbers.begin();
}

void replace_with_ranks(Image& labels, std::span<const Label> numbers) {
  change_labels(labels, labels, [&](Label number) { return rank_of(number, numbers); });
}

Image with_numbers(const Image& ranks, std::span<const Label> numbers) {
  Image labels(ranks.shape());
  change_labels(ranks, labels, [&](Label rank) { return numbers[rank - 1]; });
  return labels;
}

std::int64_t count_runs(const Image& labels) {
  std::int64_t runs = 0;
  for_each_run(labels, [&](Label) { ++runs; });
  return runs;
}

std::string label_input_warning(std::span<const Label> numbers, std::int64_t runs,
                                std::int64_t pixels) {
  constexpr std::int64_t kLeastPicturePixels = 64 * 64;
  constexpr std::int64_t kLeastRunsPerLevel = 4;
  if (numbers.size() == 1 && (numbers[0] == 255 || numbers[0] == 65535)) {
    return "it was read as labels, and is all one object; if it is a mask, put 'label' first";
  }
  if (pixels >= kLeastPicturePixels && runs > pixels / 2 &&
      runs > kLeastRunsPerLevel * std::ssize(numbers)) {
    return "it was read as labels, but most of its pixels differ from the next; if it is a "
           "picture, put 'threshold' and 'label' first";
  }
  return "";
}

}  // namespace cytomill
