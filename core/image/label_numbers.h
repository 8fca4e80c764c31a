#pragma once

// The numbers that a label image gives its objects. They may have gaps, and be as high as 2^32 - 1.
// Steps size their tables by the highest label, so they work on ranks: 1 for the object with the
// lowest number, 2 for the next, and so on.

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "core/image/image.h"
#include "core/image/label_runs.h"

namespace cytomill {

// The most memory that numbers_in() holds, for each pixel.
inline constexpr int kNumberingBytes = 8;

// Each number but 0 that the image has, in ascending order.
std::vector<Label> numbers_in(const Image& labels);

inline Label count_objects(const Image& labels) {
  return static_cast<Label>(numbers_in(labels).size());
}
Label count_objects(const LabelRuns& labels);

// The functions below take the list that numbers_in() gives, as `numbers`.

inline bool has_gaps(std::span<const Label> numbers) {
  return !numbers.empty() && numbers.back() != numbers.size();
}

// The rank of a number, which is 0 for the background.
Label rank_of(Label number, std::span<const Label> numbers);

void replace_with_ranks(Image& labels, std::span<const Label> numbers);
Image with_numbers(const Image& ranks, std::span<const Label> numbers);

// Counts the runs in a label image: the unbroken stretches of one object along a row.
std::int64_t count_runs(const Image& labels);

// A warning for labels that look like a mask or a picture which was given by mistake. Empty for any
// others.
std::string label_input_warning(std::span<const Label> numbers, std::int64_t runs,
                                std::int64_t pixels);

}  // namespace cytomill
