#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>

#include "gpu/each.cuh"
#include "gpu/prefix_sum.h"

namespace cytomill::gpu {

// Numbers the set bits of an array from 1, in order.
struct Numbers {
  std::uint32_t* bits;
  std::uint32_t* before;  // For each word, how many are set in earlier ones.

  // 0 for a bit that is not set.
  [[nodiscard]] __device__ Label of(std::uint32_t bit) const {
    const std::uint32_t up_to_it = bits[bit / 32] << (31 - bit % 32);
    return up_to_it >> 31 != 0 ? before[bit / 32] + __popc(up_to_it) : 0;
  }
};

// Set the bits, call count(), and then look their numbers up.
class Numbering {
 public:
  Numbering(Stream& stream, std::size_t bit_count)
      : stream_(stream),
        words_(divide_up<std::size_t>(bit_count, 32) + 1),
        memory_(stream.allocate_zeros(2 * words_ * sizeof(std::uint32_t))) {}

  [[nodiscard]] Numbers numbers() const {
    return {memory_.as<std::uint32_t>(), memory_.as<std::uint32_t>() + words_};
  }

  // The last word stays empty, so what comes before it is the total.
  [[nodiscard]] std::function<Label()> count() const {
    const Numbers all = numbers();
    each_index(stream_, words_,
               [all] __device__(std::uint32_t word) { all.before[word] = __popc(all.bits[word]); });
    prefix_sum(stream_, all.before, words_);
    return stream_.read_back<Label>(all.before + words_ - 1);
  }

 private:
  Stream& stream_;
  std::size_t words_;
  DeviceBuffer memory_;
};

}  // namespace cytomill::gpu
