// Loops that the kernels share. Highway includes this once for each target, hence the guard.

#if defined(CYTOMILL_CPU_SIMD_VECTORS_H) == defined(HWY_TARGET_TOGGLE)
#ifdef CYTOMILL_CPU_SIMD_VECTORS_H
#undef CYTOMILL_CPU_SIMD_VECTORS_H
#else
#define CYTOMILL_CPU_SIMD_VECTORS_H
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <cstdint>

#include "cpu/kernels/words.h"

HWY_BEFORE_NAMESPACE();
namespace cytomill::cpu::simd::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <class Tag>
HWY_INLINE int lanes(Tag tag) {
  return static_cast<int>(hn::Lanes(tag));
}

// Calls body(tag, index) for vectors that cover `count` items. The last may overlap the one before,
// so doing an item twice must do no harm.
template <class T, class Body>
HWY_INLINE void for_each_vector(int count, const Body body) {
  const hn::ScalableTag<T> tag;
  if (count < lanes(tag)) {
    for (int i = 0; i < count; ++i) body(hn::CappedTag<T, 1>(), i);
    return;
  }
  for (int i = 0; i < count - lanes(tag); i += lanes(tag)) body(tag, i);
  body(tag, count - lanes(tag));
}

// Writes a mask's row. test(tag, x) gives the lanes to set, from pixel x on.
template <class T, class Test>
HWY_INLINE void pack_where(int width, std::uint32_t* words, const Test test) {
  const auto bits_at = [test](auto tag, int x) HWY_ATTR {
    std::uint8_t bytes[8] = {};
    hn::StoreMaskBits(tag, test(tag, x), bytes);
    std::uint32_t bits = 0;
    hwy::CopyBytes<sizeof(bits)>(bytes, &bits);
    return bits;
  };
  const hn::CappedTag<T, kWordBits> tag;
  int x = 0;
  for (; x + kWordBits <= width; x += kWordBits) {
    std::uint32_t word = 0;
    for (int i = 0; i < kWordBits; i += lanes(tag)) word |= bits_at(tag, x + i) << i;
    words[x / kWordBits] = word;
  }
  if (x == width) return;
  std::uint32_t word = 0;
  for (int i = 0; x + i < width; ++i) word |= bits_at(hn::CappedTag<T, 1>(), x + i) << i;
  words[x / kWordBits] = word;
}

}  // namespace cytomill::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
