#pragma once

// Operations on masks that take a word of 32 pixels at a time.

#include "core/image/image.h"
#include "cpu/kernels/words.h"
#include "cpu/runtime/workspace.h"

namespace cytomill::cpu {

// Pixel x of the result is pixel x + offset of `row`, which must have halos that wide and a word.
void shift(const Word* row, int count, int offset, Word* result);

// `logic` maps a word of each mask to one of the result.
template <class Logic>
Image combine_masks(Workspace& workspace, const Image& a, const Image& b, const Logic& logic) {
  Image result = workspace.zeros(a.shape());
  const int count = word_count(a.width());
  for (int y = 0; y < a.height(); ++y) {
    const auto* first = a.row<Word>(y);
    const auto* second = b.row<Word>(y);
    auto* words = result.row<Word>(y);
    for (int i = 0; i < count; ++i) words[i] = logic(first[i], second[i]);
    words[count - 1] &= last_word_bits(a.width());
  }
  return result;
}

// Extends `reached`, which must lie within `allowed`, to all of `allowed` that is connected to it.
// `connectivity` is 4 or 8.
void spread(Workspace& workspace, const Image& allowed, int connectivity, Image& reached);

}  // namespace cytomill::cpu
