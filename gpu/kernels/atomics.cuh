#pragma once

// Atomic updates whose outcome does not depend on the order of threads. Each reads the value first,
// because most would change nothing, and would only queue up on one address.

#include <cstdint>
#include <type_traits>

namespace cytomill::gpu {

// CUDA's atomics know 64 bits only as unsigned long long.
template <class Integer>
using AtomicOf = std::conditional_t<sizeof(Integer) == 8, unsigned long long, unsigned>;

template <class Integer>
__device__ void atomic_add(Integer& total, Integer value) {
  using Atomic = AtomicOf<Integer>;
  if (value != 0) atomicAdd(reinterpret_cast<Atomic*>(&total), static_cast<Atomic>(value));
}

template <class Unsigned>
__device__ void atomic_raise(Unsigned& highest, Unsigned value) {
  if (value <= *static_cast<volatile Unsigned*>(&highest)) return;
  atomicMax(reinterpret_cast<AtomicOf<Unsigned>*>(&highest), value);
}

template <class Unsigned>
__device__ void atomic_lower(Unsigned& lowest, Unsigned value) {
  if (value >= *static_cast<volatile Unsigned*>(&lowest)) return;
  atomicMin(reinterpret_cast<AtomicOf<Unsigned>*>(&lowest), value);
}

__device__ inline void atomic_set_bit(std::uint32_t* words, std::uint32_t bit) {
  atomicOr(&words[bit / 32], 1U << bit % 32);
}

}  // namespace cytomill::gpu
