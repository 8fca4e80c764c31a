#include "cpu/simd/objects.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>

#include "core/math/distance.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd/objects.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cpu/simd/vectors.h"

HWY_BEFORE_NAMESPACE();
namespace cytomill::cpu::simd::HWY_NAMESPACE {
namespace {

// A chunk of terms of kSliceBits each adds up to no more than a double holds exactly.
constexpr int kChunk = 1024;
constexpr int kSliceBits = 42;

// Adds terms of at most 2^top, and uses them up. Each round slices the same upper bits off all of
// them, by adding and taking away a large number, and sums those slices with no rounding.
template <int kDigits, int kFractionBits>
void add_exactly(double* terms, int count, int top, WideNumber<kDigits, kFractionBits>& sum) {
  const hn::ScalableTag<double> tag;
  for (int unit = top;;) {
    unit = std::max(unit - kSliceBits, -kFractionBits);
    const auto large = hn::Set(tag, 1.5 * power_of_two(52 + unit));
    auto total = hn::Zero(tag);
    auto left = hn::Zero(tag);
    for (int i = 0; i < count; i += lanes(tag)) {
      const auto term = hn::Load(tag, terms + i);
      const auto slice = hn::Sub(hn::Add(term, large), large);
      const auto rest = hn::Sub(term, slice);
      hn::Store(rest, tag, terms + i);
      total = hn::Add(total, slice);
      left = hn::Or(left, rest);
    }
    const double units = hn::GetLane(hn::SumOfLanes(tag, total)) * power_of_two(-unit);
    sum.add(static_cast<std::int64_t>(units), unit);
    if (hn::AllTrue(tag, hn::Eq(left, hn::Zero(tag)))) return;
  }
}

// Returns the largest magnitude.
float widen_by(const float* samples, int count, Moments& moments) {
  const hn::ScalableTag<float> tag;
  auto lowest = hn::Set(tag, samples[0]);
  auto highest = lowest;
  int i = 0;
  for (; i + lanes(tag) <= count; i += lanes(tag)) {
    lowest = hn::Min(lowest, hn::LoadU(tag, samples + i));
    highest = hn::Max(highest, hn::LoadU(tag, samples + i));
  }
  float low = hn::GetLane(hn::MinOfLanes(tag, lowest));
  float high = hn::GetLane(hn::MaxOfLanes(tag, highest));
  for (; i < count; ++i) {
    low = std::min(low, samples[i]);
    high = std::max(high, samples[i]);
  }
  moments.widen(low);
  moments.widen(high);
  return std::max(-low, high);
}

void widen_range(const float* samples, int count, Moments& moments) {
  widen_by(samples, count, moments);
}

void add_chunk(const float* samples, int count, Moments& moments) {
  const int top = FloatParts(widen_by(samples, count, moments)).exponent + 24;
  HWY_ALIGN double terms[kChunk];
  HWY_ALIGN double squares[kChunk];
  for (int i = 0; i < count; ++i) {
    terms[i] = samples[i];
    squares[i] = terms[i] * terms[i];
  }
  const int padded = round_up(count, lanes(hn::ScalableTag<double>()));
  for (int i = count; i < padded; ++i) terms[i] = squares[i] = 0;
  add_exactly(terms, padded, top, moments.sum);
  add_exactly(squares, padded, 2 * top, moments.squares);
}

template <class Sample>
void add_chunk(const Sample* samples, int count, Moments& moments) {
  std::uint32_t sum = 0;
  typename Smoothing<Sample>::Sum squares = 0;
  Sample low = std::numeric_limits<Sample>::max();
  Sample high = 0;
  for (int i = 0; i < count; ++i) {
    const std::uint32_t sample = samples[i];
    sum += sample;
    squares += sample * sample;
    low = std::min(low, samples[i]);
    high = std::max(high, samples[i]);
  }
  moments.sum.add(sum, 0);
  moments.squares.add(static_cast<std::int64_t>(squares), 0);
  moments.widen(low);
  moments.widen(high);
}

void add_moments(Type type, const void* samples, int count, Moments& moments) {
  with_sample_type(type, [&]<class Sample>(Sample) {
    for (int i = 0; i < count; i += kChunk) {
      add_chunk(static_cast<const Sample*>(samples) + i, std::min(kChunk, count - i), moments);
    }
  });
}

std::uint32_t find_changes(const Label* labels, int width, std::uint32_t* words) {
  const auto changes_in = [](const Label* row) HWY_ATTR {
    return [row](auto tag, int x)
               HWY_ATTR { return hn::Ne(hn::LoadU(tag, row + x), hn::LoadU(tag, row + x - 1)); };
  };
  // The first word is made from a copy, which has a pixel before it.
  Label first[kWordBits + 1] = {};
  std::copy_n(labels, std::min(width, kWordBits), first + 1);
  pack_where<Label>(std::min(width, kWordBits), words, changes_in(first + 1));
  if (width > kWordBits)
    pack_where<Label>(width - kWordBits, words + 1, changes_in(labels + kWordBits));
  std::uint32_t count = labels[0] != 0 ? 1 : 0;
  for (int x = 1; x < width; ++x) {
    count += static_cast<std::uint32_t>(labels[x] != 0) &
             static_cast<std::uint32_t>(labels[x] != labels[x - 1]);
  }
  return count;
}

std::uint32_t find_mask_changes(const std::uint32_t* HWY_RESTRICT mask, int width,
                                std::uint32_t* HWY_RESTRICT words) {
  const int size = word_count(width);
  words[0] = mask[0] ^ mask[0] << 1;
  for (int i = 1; i < size; ++i)
    words[i] = mask[i] ^ (mask[i] << 1 | mask[i - 1] >> (kWordBits - 1));
  std::uint32_t count = 0;
  for (int i = 0; i < size; ++i) count += std::popcount(words[i] & mask[i]);
  return count;
}

// Draws from x up to `end`. A vector may pass `end`, so rows must be drawn from left to right.
HWY_INLINE void fill(int x, int end, Label label, int width, Label* labels) {
  const hn::ScalableTag<Label> tag;
  for (; x < end && x + lanes(tag) <= width; x += lanes(tag))
    hn::StoreU(hn::Set(tag, label), tag, labels + x);
  for (; x < end; ++x) labels[x] = label;
}

void draw_runs(std::span<const Run> runs, int width, Label* labels) {
  int x = 0;
  for (const Run& run : runs) {
    fill(x, run.start, 0, width, labels);
    fill(run.start, run.end, run.label, width, labels);
    x = run.end;
  }
  fill(x, width, 0, width, labels);
}

void draw_over_gaps(std::span<const Run> runs, int width, Label* labels) {
  int x = 0;
  Label label = 0;
  for (const Run& run : runs) {
    if (run.label == label) continue;
    fill(x, run.start, label, width, labels);
    x = run.start;
    label = run.label;
  }
  fill(x, width, label, width, labels);
}

void keep_set(const Label* labels, const Word* mask, int width, Label* results) {
  const hn::CappedTag<Label, kWordBits> tag;
  const auto lane_bits = hn::Shl(hn::Set(tag, 1), hn::Iota(tag, 0));
  int x = 0;
  for (; x + kWordBits <= width; x += kWordBits) {
    const Word word = mask[x / kWordBits];
    for (int i = 0; i < kWordBits; i += lanes(tag)) {
      const auto is_kept = hn::TestBit(hn::Set(tag, word >> i), lane_bits);
      hn::StoreU(hn::IfThenElseZero(is_kept, hn::LoadU(tag, labels + x + i)), tag, results + x + i);
    }
  }
  for (; x < width; ++x) results[x] = is_set(mask, x) ? labels[x] : 0;
}

// A bit for each pixel from `left` on, set if it has that label. None is outside the image.
HWY_INLINE Word pixels_of(Label label, const Rows<const Label>& labels, int left, int y) {
  if (y < 0 || y >= labels.height) return 0;
  const int first = std::max(left, 0);
  const Label* row = labels[y] + first;
  Word word = 0;
  pack_where<Label>(std::min(labels.width - first, kWordBits), &word,
                    [=](auto tag, int x)
                        HWY_ATTR { return hn::Eq(hn::LoadU(tag, row + x), hn::Set(tag, label)); });
  return word << (first - left);
}

// By number, from 0 to 3: the bits that are set in exactly that many of the four.
HWY_INLINE std::array<Word, 4> count_four(Word a, Word b, Word c, Word d) {
  const Word odd = a ^ b ^ c ^ d;
  const Word two_or_three = (a & b) ^ (c & d) ^ ((a ^ b) & (c ^ d));
  return {~(a | b | c | d), odd & ~two_or_three, ~odd & two_or_three, odd & two_or_three};
}

// A word's pixels at once, but for those at each end that only serve as neighbours.
void add_outline(const Run& run, const Rows<const Label>& labels, ShapeSums& sums) {
  constexpr int kReach = 2;
  constexpr int kStep = kWordBits - 2 * kReach;
  for (int x = run.start; x < run.end; x += kStep) {
    Word rows[2 * kReach + 1];
    for (int i = 0; i <= 2 * kReach; ++i)
      rows[i] = pixels_of(run.label, labels, x - kReach, run.y - kReach + i);
    const auto rim = [&](int i) {
      return rows[i] & ~(rows[i - 1] & rows[i + 1] & rows[i] << 1 & rows[i] >> 1);
    };
    const Word above = rim(1);
    const Word level = rim(2);
    const Word below = rim(3);
    const auto sides = count_four(above, below, level << 1, level >> 1);
    const auto corners = count_four(above << 1, above >> 1, below << 1, below >> 1);
    const Word counted = level & ((Word{1} << std::min(run.end - x, kStep)) - 1) << kReach;
    const auto add = [&](ShapeSums::Total kind, Word pixels) {
      sums.totals[kind] += std::popcount(pixels & counted);
    };
    add(ShapeSums::kStraight, (sides[2] | sides[3]) & (corners[0] | corners[1] | corners[2]));
    add(ShapeSums::kDiagonal, (sides[0] & corners[2]) | (sides[1] & corners[3]));
    add(ShapeSums::kMixed, sides[1] & (corners[1] | corners[2]));
  }
}

void deepen(const Label* labels, const Label* labels_before, const int* depths_before,
            bool keeps_lesser, int count, int* depths) {
  for_each_vector<int>(count, [=](auto tag, int x) HWY_ATTR {
    const hn::RebindToUnsigned<decltype(tag)> label_tag;
    const auto own = hn::BitCast(tag, hn::LoadU(label_tag, labels + x));
    const auto before = hn::BitCast(tag, hn::LoadU(label_tag, labels_before + x));
    const auto behind = hn::IfThenElseZero(hn::Eq(own, before), hn::LoadU(tag, depths_before + x));
    const auto most = keeps_lesser ? hn::LoadU(tag, depths + x) : hn::Set(tag, kEndless);
    const auto depth = hn::Min(hn::Add(behind, hn::Set(tag, 1)), most);
    hn::StoreU(hn::IfThenZeroElse(hn::Eq(own, hn::Zero(tag)), depth), tag, depths + x);
  });
}

void square_depths(const int* HWY_RESTRICT depths, int count, std::int16_t* HWY_RESTRICT squares) {
  for (int x = 0; x < count; ++x) {
    const auto depth = static_cast<std::int16_t>(lesser(depths[x], kNear));
    squares[x] = static_cast<std::int16_t>(depth * depth);
  }
}

int look_along_row(const std::int16_t* squares, int count, std::int16_t* nearest) {
  const hn::CappedTag<std::int16_t, kMostShortLanes> tag;
  auto highest = hn::Zero(tag);
  for (int x = 0; x < count; x += lanes(tag)) {
    const auto inside = hn::FirstN(tag, std::min(count - x, lanes(tag)));
    auto best = hn::IfThenElseZero(inside, hn::LoadU(tag, squares + x));
    for (int k = 1; k < kNear; ++k) {
      const auto across = hn::Set(tag, static_cast<std::int16_t>(k * k));
      if (hn::AllFalse(tag, hn::Gt(best, across))) break;
      const auto down = hn::Min(hn::LoadU(tag, squares + x - k), hn::LoadU(tag, squares + x + k));
      best = hn::Min(best, hn::Add(down, across));
    }
    hn::StoreU(best, tag, nearest + x);
    highest = hn::Max(highest, best);
  }
  return hn::GetLane(hn::MaxOfLanes(tag, highest));
}

// For numbers this small, a float's root equals distance_from_square().
void take_roots(const std::int16_t* HWY_RESTRICT squares, int count, float* HWY_RESTRICT roots) {
  for (int x = 0; x < count; ++x) roots[x] = std::sqrt(static_cast<float>(squares[x]));
}

const ObjectKernels* object_kernels() {
  static constexpr ObjectKernels kKernels = {
      add_moments, widen_range, find_changes, find_mask_changes, draw_runs,      draw_over_gaps,
      keep_set,    add_outline, deepen,       square_depths,     look_along_row, take_roots};
  return &kKernels;
}

}  // namespace
}  // namespace cytomill::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cytomill::cpu::simd {

HWY_EXPORT(object_kernels);

const ObjectKernels& objects() {
  return *HWY_DYNAMIC_DISPATCH(object_kernels)();
}

}  // namespace cytomill::cpu::simd
#endif
