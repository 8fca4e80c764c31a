// Lab from u8 RGB, with the bits of rgb_to_lab and a fraction of its work. Each result is first
// estimated, from a table of the 256 levels and a quick cube root. If everything within the
// estimate's error rounds to one float, that is the result. Otherwise rgb_to_lab itself decides.

#include <cstdint>

#include "gpu/kernels/points.cuh"
#include "gpu/kernels/reduction.cuh"

namespace cytomill::gpu {
namespace {

constexpr int kAllChannels = 3;
// The estimate's cube roots and rgb_to_lab's are at most 1, and good to a few units in the last
// place. Lab multiplies the difference of two by up to 500.
constexpr double kMostError = 2e-12;

// A block has a thread for each level.
static_assert(kReductionThreads == 256);

struct Tables {
  double light[kReductionThreads];
  // The a and b of a grey are nothing but rounding errors, so no estimate settles them.
  float greys[3][kReductionThreads];
};

__device__ __noinline__ Pixel exact_lab(int red, int green, int blue) {
  const Triple lab = rgb_to_lab({1.0 * red, 1.0 * green, 1.0 * blue});
  return {{to_sample<float>(lab.a), to_sample<float>(lab.b), to_sample<float>(lab.c)}};
}

__device__ void fill(Tables& tables, int level) {
  const double unit = level * (1.0 / 255);
  tables.light[level] =
      unit > 0.04045 ? portable_pow((unit + 0.055) * (1 / 1.055), 2.4) : unit * (1 / 12.92);
  const Pixel grey = exact_lab(level, level, level);
#pragma unroll
  for (int channel = 0; channel < 3; ++channel)
    tables.greys[channel][level] = grey.samples[channel];
}

// Lab's response to one of X, Y and Z. Its line touches its curve, so it does not matter which of
// them an estimate takes near the join.
__device__ double perceived(Triple weights, Triple light) {
  const double t = fma(weights.a, light.a, fma(weights.b, light.b, weights.c * light.c));
  const auto rough = static_cast<float>(t);
  float guess = 0;  // Of t to the power of -1/3, to about 20 bits.
  asm("lg2.approx.ftz.f32 %0, %1;" : "=f"(guess) : "f"(rough));
  asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(guess) : "f"(guess * (-1.0F / 3)));
  const double inverse = guess;
  const double root = t * inverse * inverse;
  // The true root is root * (1 - error)^(-2/3), and three terms of that series are enough.
  const double error = fma(-root, inverse, 1.0);
  const double curve = fma(root * error, fma(error, 5.0 / 9, 2.0 / 3), root);
  return t > 216.0 / 24389 ? curve : fma(t, 841.0 / 108, 4.0 / 29);
}

// Only the channel kChannel of the result is set, unless that is kAllChannels.
template <int kChannel>
__device__ Pixel lab_of(const Tables& tables, int red, int green, int blue) {
  constexpr Basis kXyz = xyz_basis();
  const Triple light{tables.light[red], tables.light[green], tables.light[blue]};
  const double y = perceived(kXyz.b, light);
  const bool is_grey = red == green && green == blue;
  Pixel lab{};
  bool is_settled = true;
  const auto settle = [&](int channel, double factor, double value, double offset) {
    if (kChannel != kAllChannels && kChannel != channel) return;
    const auto low = static_cast<float>(fma(factor, value, offset - kMostError));
    const auto high = static_cast<float>(fma(factor, value, offset + kMostError));
    is_settled = is_settled && low == high;
    lab.samples[channel] = is_grey ? tables.greys[channel][red] : low;
  };
  settle(0, 116, y, -16);
  if (kChannel == kAllChannels || kChannel == 1) settle(1, 500, perceived(kXyz.a, light) - y, 0);
  if (kChannel == kAllChannels || kChannel == 2) settle(2, 200, y - perceived(kXyz.c, light), 0);
  return is_settled || is_grey ? lab : exact_lab(red, green, blue);
}

template <int kChannel>
__global__ void __launch_bounds__(kReductionThreads)
    bytes_to_lab(Grid quads, Rows<const std::uint8_t> from, Raster to) {
  __shared__ Tables tables;
  fill(tables, static_cast<int>(threadIdx.x));
  __syncthreads();
  for_each_item(quads, [&](int index, int y) {
    Pack<std::uint8_t, kQuad> parts[3] = {};
#pragma unroll
    for (int i = 0; i < 3; ++i) {
      if ((3 * index + i) * kQuad < 3 * from.width)
        parts[i] = load_pack<kQuad>(from[y], 3 * index + i);
    }
    const auto sample = [&](int i) { return parts[i / kQuad].samples[i % kQuad]; };
    Quad quad;
#pragma unroll
    for (int i = 0; i < kQuad; ++i) {
      quad[i] = lab_of<kChannel>(tables, sample(3 * i), sample(3 * i + 1), sample(3 * i + 2));
      quad[i].samples[0] = quad[i].samples[kChannel % kAllChannels];
    }
    store_samples<float>(quad, index * kQuad, y, to);
  });
}

}  // namespace

bool map_bytes_to_lab(const Stream& stream, const DeviceImage& input, const PointRun& run,
                      const DeviceImage& result) {
  const PointOp& first = run.ops[0].point;
  const bool picks_channel = run.count == 2 && run.ops[1].point.kind == PointOp::Kind::kChannel;
  if (input.shape.type != Type::kU8 || result.shape.type != Type::kF32 ||
      (run.count != 1 && !picks_channel) || first.kind != PointOp::Kind::kColor ||
      first.source != ColorSpace::kRgb || first.target != ColorSpace::kLab ||
      first.constants.a != 1) {
    return false;
  }
  constexpr decltype(&bytes_to_lab<0>) kKernels[] = {bytes_to_lab<0>, bytes_to_lab<1>,
                                                     bytes_to_lab<2>, bytes_to_lab<kAllChannels>};
  const Grid quads(divide_up(input.shape.width, kQuad), input.shape.height);
  launch(stream, kKernels[picks_channel ? run.ops[1].point.index : kAllChannels],
         reduction_blocks(std::size_t{quads.columns} * quads.rows), kReductionThreads, quads,
         input.rows<const std::uint8_t>(), result.raster());
  return true;
}

}  // namespace cytomill::gpu
