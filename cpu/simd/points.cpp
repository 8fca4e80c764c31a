// Most loops here are plain ones over the formulas of core/, which the compiler vectorises for each
// target. HWY_FLATTEN inlines a formula, so that what is constant in its PointOp folds away.

#include "cpu/simd/points.h"

#include <algorithm>
#include <cstddef>
#include <type_traits>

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

template <class Sample>
void pack_above_as(const Sample* samples, Sample level, int width, std::uint32_t* words) {
  pack_where<Sample>(width, words, [samples, level](auto tag, int x) HWY_ATTR {
    return hn::Gt(hn::LoadU(tag, samples + x), hn::Set(tag, level));
  });
}

void pack_above(Type from, const void* samples, double level, int width, std::uint32_t* words) {
  with_sample_type(from, [&]<class Sample>(Sample) {
    pack_above_as(static_cast<const Sample*>(samples), static_cast<Sample>(level), width, words);
  });
}

template <class T>
void unpack_as(const std::uint32_t* HWY_RESTRICT words, int width, T* HWY_RESTRICT samples) {
  const hn::CappedTag<T, kWordBits> tag;
  const auto set = hn::Set(tag, static_cast<T>(kSet));
  int x = 0;
  for (; x + kWordBits <= width; x += kWordBits) {
    for (int i = 0; i < kWordBits; i += lanes(tag)) {
      const std::uint64_t bits = words[x / kWordBits] >> i;
      std::uint8_t bytes[sizeof(bits)];
      hwy::CopyBytes<sizeof(bits)>(&bits, bytes);
      hn::StoreU(hn::IfThenElseZero(hn::LoadMaskBits(tag, bytes), set), tag, samples + x + i);
    }
  }
  for (; x < width; ++x)
    samples[x] = static_cast<T>(kSet * (words[x / kWordBits] >> x % kWordBits & 1U));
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

// As luma(), with each weight cut into its upper eight bits and its lower seven. Every sum then
// fits in 16 bits, so a vector holds twice as many. A test compares the two on every colour.
void luma_of_bytes(const std::uint8_t* pixels, int width, std::uint8_t* results) {
  for_each_vector<std::uint16_t>(width, [=](auto shorts, int x) HWY_ATTR {
    const hn::Rebind<std::uint8_t, decltype(shorts)> bytes;
    hn::Vec<decltype(bytes)> rgb[3];
    hn::LoadInterleaved3(bytes, pixels + 3 * x, rgb[0], rgb[1], rgb[2]);
    const auto weigh = [&](std::uint16_t red, std::uint16_t green, std::uint16_t blue) HWY_ATTR {
      const auto term = [&](int channel, std::uint16_t weight) HWY_ATTR {
        return hn::Mul(hn::PromoteTo(shorts, rgb[channel]), hn::Set(shorts, weight));
      };
      return hn::Add(hn::Add(term(0, red), term(1, green)), term(2, blue));
    };
    const auto upper = hn::Add(weigh(76, 150, 29), hn::Set(shorts, 128));
    const auto grey = hn::ShiftRight<8>(hn::Add(upper, hn::ShiftRight<7>(weigh(70, 35, 23))));
    hn::StoreU(hn::TruncateTo(bytes, grey), bytes, results + x);
  });
}

template <class Sample>
void to_one_channel_as(const PointOp& op, const Sample* pixels, int width,
                       Sample* HWY_RESTRICT results) {
  // The compiler's own shuffles are the faster ones for floats.
  if (op.kind == Kind::kChannel && std::is_floating_point_v<Sample>) {
    const Sample* samples = pixels + op.index;
    for (std::ptrdiff_t x = 0; x < width; ++x) results[x] = samples[3 * x];
    return;
  }
  Planes<Sample> planes;
  const auto& [red, green, blue] = planes.channels;
  for (int x = 0; x < width; x += planes.kWidth) {
    const int count = std::min(planes.kWidth, width - x);
    planes.split(pixels + 3 * x, count);
    if (op.kind == Kind::kChannel) {
      for (int i = 0; i < count; ++i) results[x + i] = planes.channels[op.index][i];
    } else if (op.kind == Kind::kBrightest) {
      for (int i = 0; i < count; ++i) results[x + i] = greater(red[i], greater(green[i], blue[i]));
    } else {
      for (int i = 0; i < count; ++i) results[x + i] = luma(red[i], green[i], blue[i]);
    }
  }
}

void to_one_channel(const PointOp& op, const void* pixels, int width, void* results) {
  if (op.kind == Kind::kGray && op.type == Type::kU8) {
    luma_of_bytes(static_cast<const std::uint8_t*>(pixels), width,
                  static_cast<std::uint8_t*>(results));
    return;
  }
  with_sample_type(op.type, [&]<class Sample>(Sample) {
    to_one_channel_as(op, static_cast<const Sample*>(pixels), width, static_cast<Sample*>(results));
  });
}

// As PointBatch does it, which has too much in it for a loop over pixels to be vectorised.
template <class Formula>
HWY_FLATTEN void map_planes(double gain, const Formula formula, int count, Planes<float>& planes) {
  auto& [first, second, third] = planes.channels;
  for (int i = 0; i < count; ++i) {
    const Triple color = formula(scaled({first[i], second[i], third[i]}, gain));
    first[i] = to_sample<float>(color.a);
    second[i] = to_sample<float>(color.b);
    third[i] = to_sample<float>(color.c);
  }
}

void change_spaces(const PointOp& op, int count, Planes<float>& planes) {
  const auto map = [&](auto formula) { map_planes(op.constants.a, formula, count, planes); };
  const auto is_from_rgb_to = [&](ColorSpace space) {
    return op.source == ColorSpace::kRgb && op.target == space;
  };
  if (is_from_rgb_to(ColorSpace::kHsv)) {
    map([](Triple rgb) { return rgb_to_hsv(rgb); });
  } else if (is_from_rgb_to(ColorSpace::kYcbcr)) {
    map([](Triple rgb) { return rgb_to_ycbcr(rgb); });
  } else if (is_from_rgb_to(ColorSpace::kLab)) {
    map([](Triple rgb) { return rgb_to_lab(rgb); });
  } else {
    map([&op](Triple color) { return change_space(color, op.source, op.target); });
  }
}

void map_colors(const PointOp& op, const float* pixels, int width, float* results) {
  const auto stain = [weights = op.weights](Triple rgb) {
    const Triple densities = {optical_density(rgb.a), optical_density(rgb.b),
                              optical_density(rgb.c)};
    return Triple{dot(weights, densities), 0, 0};
  };
  Planes<float> planes;
  for (int x = 0; x < width; x += Planes<float>::kWidth) {
    const int count = std::min(Planes<float>::kWidth, width - x);
    planes.split(pixels + 3 * x, count);
    if (op.kind == Kind::kStain) {
      map_planes(op.constants.a, stain, count, planes);
      std::copy_n(planes.channels[0], count, results + x);
    } else {
      change_spaces(op, count, planes);
      planes.join(count, results + 3 * x);
    }
  }
}

template <class Sample>
void add_terms_as(const Triple* HWY_RESTRICT terms, const Sample* HWY_RESTRICT pixels, int width,
                  float* HWY_RESTRICT results) {
  // In two loops, so that the rounding is vectorised though the look-ups are not.
  constexpr int kPiece = 256;
  double sums[kPiece];
  for (int x = 0; x < width; x += kPiece) {
    const int count = std::min(kPiece, width - x);
    for (int i = 0; i < count; ++i, pixels += 3) {
      sums[i] = terms[pixels[0]].a + terms[pixels[1]].b + terms[pixels[2]].c;
    }
    for (int i = 0; i < count; ++i) results[x + i] = to_sample<float>(sums[i]);
  }
}

void add_terms(const Triple* terms, Type type, const void* pixels, int width, float* results) {
  if (type == Type::kU8) {
    add_terms_as(terms, static_cast<const std::uint8_t*>(pixels), width, results);
  } else {
    add_terms_as(terms, static_cast<const std::uint16_t*>(pixels), width, results);
  }
}

void find_bins(const Binning<float>& binning, const float* HWY_RESTRICT samples, int count,
               std::uint8_t* HWY_RESTRICT bins) {
  const Binning<float> own = binning;
  for (int i = 0; i < count; ++i) bins[i] = static_cast<std::uint8_t>(own.bin_of(samples[i]));
}

const PointKernels* point_kernels() {
  static constexpr PointKernels kKernels = {pack,      pack_above,  unpack,         widen,
                                            narrow,    map_samples, to_one_channel, map_colors,
                                            add_terms, find_bins};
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
