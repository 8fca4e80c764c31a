// rgb_to_lab() spends most of its time on powers. This kernel estimates its result from a table and
// a series, far more finely than a float can hold. Where the estimate still lies too near a tie
// between two floats, rgb_to_lab() decides. A test compares the two on every colour.

#include "cpu/simd/lab.h"

#include <algorithm>
#include <array>

#include "core/math/color.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd/lab.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cpu/simd/vectors.h"

HWY_BEFORE_NAMESPACE();
namespace cytomill::cpu::simd::HWY_NAMESPACE {
namespace {

constexpr int kPiecePixels = 256;
// Room for the lanes of the widest vector past a piece's last sample.
constexpr int kPieceSamples = 3 * kPiecePixels + 16;
// The estimate and rgb_to_lab() are each within a tenth of this of the true value.
constexpr double kTolerance = 2e-11;

std::array<float, 3> exact_lab(double red, double green, double blue) {
  const Triple lab = rgb_to_lab({red, green, blue});
  return {to_sample<float>(lab.a), to_sample<float>(lab.b), to_sample<float>(lab.c)};
}

struct Tables {
  Tables() {
    constexpr Basis kXyz = xyz_basis();
    for (int level = 0; level < 256; ++level) {
      const double unit = level / 255.0;
      const double light =
          unit > 0.04045 ? portable_pow((unit + 0.055) / 1.055, 2.4) : unit / 12.92;
      const std::array<Triple, 3> alone = {{{light, 0, 0}, {0, light, 0}, {0, 0, light}}};
      for (int channel = 0; channel < 3; ++channel) {
        const Triple share = kXyz.times(alone[channel]);
        xyz[channel][level] = {share.a, share.b, share.c, 0};
      }
      greys[level] = exact_lab(level, level, level);
    }
    for (int i = 0; i < kPieceSamples; ++i) {
      of_step[i] = std::array{0, 500, 200}[i % 3];
      of_next[i] = i % 3 == 0 ? 116 : 0;
      offsets[i] = i % 3 == 0 ? -16 : 0;
    }
  }

  // What each channel's level adds to X, Y and Z.
  alignas(32) std::array<std::array<std::array<double, 4>, 256>, 3> xyz;
  // A grey's a and b are all but 0, where floats lie too close together for any estimate.
  std::array<std::array<float, 3>, 256> greys;
  // With X, Y and Z perceived as f, and still interleaved, sample i of the result is
  // of_step[i] * (f[i - 1] - f[i]) + of_next[i] * f[i + 1] + offsets[i].
  std::array<double, kPieceSamples> of_step;
  std::array<double, kPieceSamples> of_next;
  std::array<double, kPieceSamples> offsets;
};

void look_up_xyz(const Tables& tables, const std::uint8_t* pixels, int width, double* xyz) {
  const hn::CappedTag<double, 4> tag;
  for (int i = 0; i < 3 * width; i += 3) {
    for (int lane = 0; lane < 4; lane += lanes(tag)) {
      const auto share = [&](int channel) HWY_ATTR {
        return hn::Load(tag, &tables.xyz[channel][pixels[i + channel]][lane]);
      };
      hn::StoreU(hn::Add(hn::Add(share(0), share(1)), share(2)), tag, xyz + i + lane);
    }
  }
}

// Estimates t^(-1/3) to 1 part in 4,000: first by dividing the exponent in its bits by -3, and then
// by the start of the binomial series.
template <class Tag>
HWY_INLINE auto inverse_cube_root(Tag tag, hn::Vec<Tag> t) {
  const hn::RebindToSigned<Tag> whole;
  const auto of = [tag](float value) HWY_ATTR { return hn::Set(tag, value); };
  constexpr float kFourThirdsOfOne = 4.0F / 3 * (127 - 0.05F) * (1 << 23);
  const auto bits = hn::ConvertTo(tag, hn::BitCast(whole, t));
  const auto root = hn::BitCast(
      tag, hn::ConvertTo(whole, hn::NegMulAdd(bits, of(1.0F / 3), of(kFourThirdsOfOne))));
  const auto error = hn::NegMulAdd(hn::Mul(t, root), hn::Mul(root, root), of(1));
  return hn::MulAdd(hn::Mul(root, error), hn::MulAdd(error, of(2.0F / 9), of(1.0F / 3)), root);
}

// Replaces each value with its cube root, or with the line that Lab uses near black.
void perceive(double* values, int count) {
  constexpr double kKnee = 216.0 / 24389;
  const hn::ScalableTag<double> tag;
  const hn::Rebind<float, decltype(tag)> narrow;
  const hn::ScalableTag<float> floats;
  const auto of = [tag](double value) HWY_ATTR { return hn::Set(tag, value); };
  std::array<float, kPieceSamples> guesses;
  for (int i = 0; i < round_up(count, lanes(floats)); i += lanes(tag))
    hn::StoreU(hn::DemoteTo(narrow, hn::Max(hn::LoadU(tag, values + i), of(kKnee))), narrow,
               &guesses[i]);
  for (int i = 0; i < count; i += lanes(floats))
    hn::StoreU(inverse_cube_root(floats, hn::LoadU(floats, &guesses[i])), floats, &guesses[i]);
  for (int i = 0; i < count; i += lanes(tag)) {
    const auto t = hn::LoadU(tag, values + i);
    const auto guess = hn::PromoteTo(tag, hn::LoadU(narrow, &guesses[i]));
    const auto root = hn::Mul(t, hn::Mul(guess, guess));
    // The true root is root * (1 - error)^(-2/3).
    const auto error = hn::NegMulAdd(root, guess, of(1));
    auto series = hn::MulAdd(error, of(110.0 / 243), of(40.0 / 81));
    series = hn::MulAdd(error, hn::MulAdd(error, series, of(5.0 / 9)), of(2.0 / 3));
    const auto curved = hn::MulAdd(hn::Mul(root, error), series, root);
    const auto straight = hn::MulAdd(t, of(841.0 / 108), of(4.0 / 29));
    hn::StoreU(hn::IfThenElse(hn::Gt(t, of(kKnee)), curved, straight), tag, values + i);
  }
}

// Rounds both ends of each result's tolerance. False if any two differ.
bool round_results(const Tables& tables, const double* f, int count, float* lows, float* highs) {
  const hn::ScalableTag<double> tag;
  const hn::Rebind<float, decltype(tag)> narrow;
  auto differences = hn::Zero(narrow);
  for (int i = 0; i < count; i += lanes(tag)) {
    const auto at = [=](const double* row) HWY_ATTR { return hn::LoadU(tag, row + i); };
    const auto lightness =
        hn::MulAdd(at(tables.of_next.data()), at(f + 1), at(tables.offsets.data()));
    const auto value = hn::MulAdd(at(tables.of_step.data()), hn::Sub(at(f - 1), at(f)), lightness);
    const auto low = hn::DemoteTo(narrow, hn::Sub(value, hn::Set(tag, kTolerance)));
    const auto high = hn::DemoteTo(narrow, hn::Add(value, hn::Set(tag, kTolerance)));
    hn::StoreU(low, narrow, lows + i);
    hn::StoreU(high, narrow, highs + i);
    differences = hn::Or(differences, hn::Xor(low, high));
  }
  const hn::RebindToSigned<decltype(narrow)> whole;
  return hn::AllTrue(whole, hn::Eq(hn::BitCast(whole, differences), hn::Zero(whole)));
}

void settle_ties(const Tables& tables, const std::uint8_t* pixels, int count, const float* highs,
                 float* lows) {
  const hn::ScalableTag<float> tag;
  for (int start = 0; start < count; start += lanes(tag)) {
    if (hn::AllTrue(tag, hn::Eq(hn::LoadU(tag, lows + start), hn::LoadU(tag, highs + start))))
      continue;
    for (int i = start; i < std::min(start + lanes(tag), count); ++i) {
      if (lows[i] == highs[i]) continue;
      const std::uint8_t* rgb = pixels + i / 3 * 3;
      const bool is_grey = rgb[0] == rgb[1] && rgb[1] == rgb[2];
      lows[i] = is_grey ? tables.greys[rgb[0]][i % 3] : exact_lab(rgb[0], rgb[1], rgb[2])[i % 3];
    }
  }
}

void row_to_lab(const std::uint8_t* pixels, int width, float* results) {
  static const Tables tables;
  // It starts with a spare vector, for the value before the first.
  alignas(64) std::array<double, 8 + kPieceSamples> room{};
  std::array<float, kPieceSamples> last_lows{};
  std::array<float, kPieceSamples> highs{};
  double* values = &room[8];
  for (int x = 0; x < width; x += kPiecePixels) {
    const int count = 3 * std::min(kPiecePixels, width - x);
    look_up_xyz(tables, pixels + 3 * x, count / 3, values);
    perceive(values, count);
    // The last vector of a shorter piece may pass the row's end.
    const bool is_whole = count == 3 * kPiecePixels;
    float* lows = is_whole ? results + 3 * x : last_lows.data();
    if (!round_results(tables, values, count, lows, highs.data()))
      settle_ties(tables, pixels + 3 * x, count, highs.data(), lows);
    if (!is_whole) std::copy_n(lows, count, results + 3 * x);
  }
}

}  // namespace
}  // namespace cytomill::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cytomill::cpu::simd {

HWY_EXPORT(row_to_lab);

void bytes_to_lab(const std::uint8_t* pixels, int width, float* results) {
  HWY_DYNAMIC_DISPATCH(row_to_lab)(pixels, width, results);
}

}  // namespace cytomill::cpu::simd
#endif
