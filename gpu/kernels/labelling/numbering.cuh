#pragma once

// Giving consecutive numbers to chosen items, by a prefix sum over a bit for each.

#include <cstddef>
#include <cstdint>
#include <functional>

#include "gpu/kernels/for_each.cuh"
#include "gpu/kernels/labelling/prefix_sum.h"

namespace cytomill::gpu {

// Numbers the set bits of an array from 1, in order.
struct Numbers {
  std::uint32_t* bits;
  std::uint32_t* before;  // For each word, how many are set in earlier ones.
  const std::uint32_t* total;

  // How many bits are set, up to and including that one.
  [[nodiscard]] __device__ Label count_up_to(std::uint32_t bit) const {
    return before[bit / 32] + __popc(bits[bit / 32] << (31 - bit % 32));
  }

  // The number of a bit, which is 0 if it is not set.
  [[nodiscard]] __device__ Label of(std::uint32_t bit) const {
    return (bits[bit / 32] >> bit % 32 & 1U) != 0 ? count_up_to(bit) : 0;
  }
};

// Owns the memory of Numbers. Set the bits, call count(), and then look their numbers up.
class Numbering {
 public:
  Numbering(Stream& stream, std::size_t bit_count)
      : stream_(stream),
        words_(divide_up<std::size_t>(bit_count, 32) + 1),
        memory_(stream.allocate_zeros(2 * words_ * sizeof(std::uint32_t))) {}

  [[nodiscard]] Numbers numbers() const {
    auto* bits = memory_.as<std::uint32_t>();
    // The last word stays empty, so what comes before it is the total.
    return {bits, bits + words_, bits + 2 * words_ - 1};
  }

  [[nodiscard]] std::function<Label()> count() const {
    const Numbers all = numbers();
    count_bits_before(stream_, all.bits, words_, all.before);
    return stream_.read_back<Label>(all.total);
  }

  // The last bit that is set, or else 0. Call count() first.
  [[nodiscard]] std::function<Label()> highest() const {
    const Numbers all = numbers();
    const DeviceBuffer memory = stream_.allocate_zeros(sizeof(Label));
    auto* last = memory.as<Label>();
    each_index(stream_, words_ - 1, [all, last] __device__(std::uint32_t word) {
      if (all.bits[word] != 0 && all.before[word + 1] == *all.total) {
        *last = 32 * word + 31 - __clz(all.bits[word]);
      }
    });
    return stream_.read_back<Label>(last);
  }

 private:
  Stream& stream_;
  std::size_t words_;
  DeviceBuffer memory_;
};

}  // namespace cytomill::gpu
