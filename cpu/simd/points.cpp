// Most loops here are plain ones over the formulas of core/, which the compiler vectorises for each
// target. HWY_FLATTEN inlines a formula, so that what is constant in its PointOp folds away.

#include "cpu/simd/points.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd/points.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cpu/simd/vectors.h"

HWY_BEFORE_NAMESPACE();
namespace cytomill::cpu::simd::HWY_NAMESPACE {
namespace {

using Kind = PointOp::Kind;

template <class T>
void pack_as(const void* row, int width, std::uint32_t* words) {
  const auto* samples = static_cast<const T*>(row);
  pack_where<T>(width, words, [samples](auto tag, int x) HWY_ATTR {
    return hn::Ne(hn::LoadU(tag, samples + x), hn::Zero(tag));
  });
}

void pack(Type from, const void* samples, int width, std::uint32_t* words) {
  if (from == Type::kLabels) {
    pack_as<std::uint32_t>(samples, width, words);
  } else {
    with_sample_type(from, [&]<class Sample>(Sample) { pack_as<Sample>(samples, width, words); });
  }
}

template <class T>
void unpack_as(const std::uint32_t* HWY_RESTRICT words, int width, T* HWY_RESTRICT samples) {
  constexpr int kBits = 32;
  const hn::CappedTag<T, kBits> tag;
  const auto set = hn::Set(tag, static_cast<T>(kSet));
  int x = 0;
  for (; x + kBits <= width; x += kBits) {
    for (int i = 0; i < kBits; i += lanes(tag)) {
      const std::uint64_t bits = words[x / kBits] >> i;
      std::uint8_t bytes[sizeof(bits)];
      hwy::CopyBytes<sizeof(bits)>(&bits, bytes);
      hn::StoreU(hn::IfThenElseZero(hn::LoadMaskBits(tag, bytes), set), tag, samples + x + i);
    }
  }
  for (; x < width; ++x) samples[x] = static_cast<T>(kSet * (words[x / kBits] >> x % kBits & 1U));
}

void unpack(const std::uint32_t* words, int width, Type to, void* samples) {
  switch (to) {
    case Type::kU8: unpack_as(words, width, static_cast<std::uint8_t*>(samples)); break;
    case Type::kF32: unpack_as(words, width, static_cast<float*>(samples)); break;
    default: unpack_as(words, width, static_cast<std::uint32_t*>(samples));
  }
}

template <class From, class To>
void cast(const From* HWY_RESTRICT from, int count, To* HWY_RESTRICT to) {
  for (int i = 0; i < count; ++i) to[i] = static_cast<To>(from[i]);
}

void widen(Type from, const void* samples, int count, float* floats) {
  if (from == Type::kU8) {
    cast(static_cast<const std::uint8_t*>(samples), count, floats);
  } else {
    cast(static_cast<const std::uint16_t*>(samples), count, floats);
  }
}

void narrow(const float* floats, int count, Type to, void* samples) {
  if (to == Type::kU8) {
    cast(floats, count, static_cast<std::uint8_t*>(samples));
  } else {
    cast(floats, count, static_cast<std::uint16_t*>(samples));
  }
}

template <Kind kKind, Type kType, bool kInvert = false>
HWY_FLATTEN void map_as(Triple constants, const float* HWY_RESTRICT samples,
                        const float* HWY_RESTRICT others, int count, float* HWY_RESTRICT results) {
  const PointOp op{.kind = kKind, .type = kType, .invert = kInvert};
  for (int i = 0; i < count; ++i) {
    Pixel pixel[1] = {{{samples[i]}}};
    const Pixel other[1] = {{{others[i]}}};
    PointBatch<1>::apply(op, constants, pixel, other);
    results[i] = pixel[0].samples[0];
  }
}

using Map = void (*)(Triple, const float*, const float*, int, float*);

template <Kind kKind>
Map rounding_map(Type type) {
  if (type == Type::kF32) return map_as<kKind, Type::kF32>;
  return type == Type::kU16 ? map_as<kKind, Type::kU16> : map_as<kKind, Type::kU8>;
}

template <Kind kKind>
Map comparing_map(bool invert) {
  return invert ? map_as<kKind, Type::kMask, true> : map_as<kKind, Type::kMask>;
}

// Null for a kind that has no loop of its own.
Map map_for(const PointOp& op) {
  switch (op.kind) {
    case Kind::kLinear: return rounding_map<Kind::kLinear>(op.type);
    case Kind::kGamma: return op.type == Type::kF32 ? map_as<Kind::kGamma, Type::kF32> : nullptr;
    case Kind::kStretch: return rounding_map<Kind::kStretch>(op.type);
    case Kind::kAdd: return rounding_map<Kind::kAdd>(op.type);
    case Kind::kSubtract: return rounding_map<Kind::kSubtract>(op.type);
    case Kind::kMultiply: return rounding_map<Kind::kMultiply>(op.type);
    case Kind::kMask: return map_as<Kind::kMask, Type::kF32>;
    case Kind::kThreshold: return comparing_map<Kind::kThreshold>(op.invert);
    case Kind::kAbove: return comparing_map<Kind::kAbove>(op.invert);
    default: return nullptr;
  }
}

void map_samples(const PointOp& op, const float* samples, const float* others, int count,
                 float* results) {
  if (const Map map = map_for(op)) {
    map(op.constants, samples, others, count, results);
    return;
  }
  PointOp one_channel = op;
  one_channel.channels = 1;
  for (int i = 0; i < count; ++i) {
    Pixel pixel[1] = {{{samples[i]}}};
    PointBatch<1>::apply(one_channel, op.constants, pixel, {{{others[i]}}});
    results[i] = pixel[0].samples[0];
  }
}

// A piece of a row, with its channels apart.
template <class Sample>
struct Planes {
  static constexpr int kWidth = 256;

  HWY_ALIGN Sample channels[3][kWidth];

  void split(const Sample* pixels, int width) {
    for_each_vector<Sample>(width, [this, pixels](auto tag, int x) HWY_ATTR {
      hn::Vec<decltype(tag)> red;
      hn::Vec<decltype(tag)> green;
      hn::Vec<decltype(tag)> blue;
      hn::LoadInterleaved3(tag, pixels + 3 * x, red, green, blue);
      hn::StoreU(red, tag, channels[0] + x);
      hn::StoreU(green, tag, channels[1] + x);
      hn::StoreU(blue, tag, channels[2] + x);
    });
  }

  void join(int width, Sample* pixels) const {
    for_each_vector<Sample>(width, [this, pixels](auto tag, int x) HWY_ATTR {
      hn::StoreInterleaved3(hn::LoadU(tag, channels[0] + x), hn::LoadU(tag, channels[1] + x),
                            hn::LoadU(tag, channels[2] + x), tag, pixels + 3 * x);
    });
  }
};

template <class Sample>
void to_one_channel_as(const PointOp& op, const Sample* pixels, int width,
                       Sample* HWY_RESTRICT results) {
  Planes<Sample> planes;
  const auto& [red, green, blue] = planes.channels;
  for (int x = 0; x < width; x += planes.kWidth) {
    const int count = std::min(planes.kWidth, width - x);
    planes.split(pixels + 3 * x, count);
    if (op.kind == Kind::kChannel) {
      for (int i = 0; i < count; ++i) results[x + i] = planes.channels[op.index][i];
    } else {
      for (int i = 0; i < count; ++i) results[x + i] = luma(red[i], green[i], blue[i]);
    }
  }
}

void to_one_channel(const PointOp& op, const void* pixels, int width, void* results) {
  with_sample_type(op.type, [&]<class Sample>(Sample) {
    to_one_channel_as(op, static_cast<const Sample*>(pixels), width, static_cast<Sample*>(results));
  });
}

HWY_INLINE void map_planes(const PointOp& op, Planes<float>& planes, int count) {
  auto& [red, green, blue] = planes.channels;
  for (int i = 0; i < count; ++i) {
    Pixel pixel[1] = {{{red[i], green[i], blue[i]}}};
    const Pixel none[1] = {};
    PointBatch<1>::apply(op, op.constants, pixel, none);
    red[i] = pixel[0].samples[0];
    green[i] = pixel[0].samples[1];
    blue[i] = pixel[0].samples[2];
  }
}

template <Kind kKind, ColorSpace kTarget = ColorSpace::kRgb>
HWY_FLATTEN void map_rgb(const PointOp& op, Planes<float>& planes, int count) {
  map_planes({.kind = kKind, .target = kTarget, .constants = op.constants, .weights = op.weights},
             planes, count);
}

void map_colors(const PointOp& op, const float* pixels, int width, float* results) {
  const auto is_from_rgb_to = [&](ColorSpace space) {
    return op.source == ColorSpace::kRgb && op.target == space;
  };
  Planes<float> planes;
  for (int x = 0; x < width; x += Planes<float>::kWidth) {
    const int count = std::min(Planes<float>::kWidth, width - x);
    planes.split(pixels + 3 * x, count);
    if (op.kind == Kind::kStain) {
      map_rgb<Kind::kStain>(op, planes, count);
      std::copy_n(planes.channels[0], count, results + x);
      continue;
    }
    if (is_from_rgb_to(ColorSpace::kHsv)) {
      map_rgb<Kind::kColor, ColorSpace::kHsv>(op, planes, count);
    } else if (is_from_rgb_to(ColorSpace::kYcbcr)) {
      map_rgb<Kind::kColor, ColorSpace::kYcbcr>(op, planes, count);
    } else if (is_from_rgb_to(ColorSpace::kLab)) {
      map_rgb<Kind::kColor, ColorSpace::kLab>(op, planes, count);
    } else {
      map_planes(op, planes, count);
    }
    planes.join(count, results + 3 * x);
  }
}

void find_bins(const Binning<float>& binning, const float* HWY_RESTRICT samples, int count,
               std::uint8_t* HWY_RESTRICT bins) {
  const Binning<float> own = binning;
  for (int i = 0; i < count; ++i) bins[i] = static_cast<std::uint8_t>(own.bin_of(samples[i]));
}

const PointKernels* point_kernels() {
  static constexpr PointKernels kKernels = {pack,        unpack,         widen,      narrow,
                                            map_samples, to_one_channel, map_colors, find_bins};
  return &kKernels;
}

}  // namespace
}  // namespace cytomill::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cytomill::cpu::simd {

HWY_EXPORT(point_kernels);

const PointKernels& points() {
  return *HWY_DYNAMIC_DISPATCH(point_kernels)();
}

}  // namespace cytomill::cpu::simd
#endif
