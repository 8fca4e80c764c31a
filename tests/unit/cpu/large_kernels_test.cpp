// The CPU back end convolves large kernels by Fourier transforms, and must still give the
// reference's results.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <random>

#include "cpu/cpu_backend.h"
#include "cpu/kernels/spectral_sums.h"
#include "cpu/simd/targets.h"
#include "tests/unit/support/support.h"

namespace cytomill::test {
namespace {

std::string convolve(int rows, int columns, const std::function<double(int)>& weight_of) {
  std::string text = "convolve kernel=[";
  for (int cell = 0; cell < rows * columns; ++cell)
    text += fmt::format("{}{}", weight_of(cell), (cell + 1) % columns == 0 ? ";" : " ");
  return text + "]";
}

class LargeKernels : public ::testing::TestWithParam<std::string> {
 protected:
  void expect_parity(const std::string& pipeline, const Image& input) {
    EXPECT_TRUE(
        identical(run(*banded_, pipeline, input), run(reference_backend(), pipeline, input)))
        << pipeline.substr(0, 100) << " on " << to_string(input.shape());
  }

  double whole(int low, int high) { return std::uniform_int_distribution(low, high)(random_); }

 private:
  cpu::simd::ForcedTarget target_{GetParam()};
  std::unique_ptr<Backend> banded_ = make_cpu_backend({.threads = 3, .least_band_pixels = 1});
  std::mt19937 random_{5};
};

INSTANTIATE_TEST_SUITE_P(On, LargeKernels, ::testing::ValuesIn(cpu::simd::targets()),
                         name_of_parameter);

// Rows are summed four at a time, and a band or the image may end among them.
TEST_P(LargeKernels, GiveTheReferencesResults) {
  for (const auto& [rows, columns] : {std::pair{31, 33}, {65, 13}, {15, 65}}) {
    const std::string wholes = convolve(rows, columns, [&](int) { return whole(-90, 99); });
    const std::string eighths = convolve(rows, columns, [&](int) { return whole(0, 9) / 8; });
    const std::string tenths = convolve(rows, columns, [&](int) { return whole(-3, 9) / 10; });
    for (const Shape& shape : {Shape{Type::kU8, 1301, 3, 1}, Shape{Type::kU16, 333, 71, 1},
                               Shape{Type::kU8, 290, 10, 3}, Shape{Type::kU16, 401, 4, 3}}) {
      const Image input = textured(shape);
      expect_parity(wholes + " signed=true", input);
      expect_parity(eighths + " normalize=true", input);
      expect_parity("invert | " + tenths + " normalize=true | sobel", input);
    }
  }
}

// With two equal weights, half of all results lie exactly between two levels. The transforms' error
// would round those either way.
TEST_P(LargeKernels, RoundTiesAsTheReferenceDoes) {
  for (const double weight : {3.0, 0.25, 0.3}) {
    // A weight that is too small to change any sum keeps the sums from being rounded to a unit.
    for (const double speck : {0.0, 1e-30}) {
      const std::string step =
          convolve(33, 33, [&](int cell) { return cell == 40 || cell == 1000 ? weight : speck; });
      for (const Shape& shape : {Shape{Type::kU8, 701, 9, 1}, Shape{Type::kU16, 299, 7, 3}})
        expect_parity(step + " normalize=true", textured(shape));
    }
  }
}

// Beside a far larger sample, even in another row or channel, small results are lost in the error.
TEST_P(LargeKernels, GiveTheReferencesFloatsOfEveryMagnitude) {
  const std::string step = convolve(57, 65, [&](int) { return whole(-3, 9) / 10; });
  for (const int spread : {0, 12, 24, 100}) {
    const Image input = draw({Type::kF32, 340, 71, 3}, [&](int x, int y, int channel) {
      if (x == 200 && y == 2 && channel == 1) return -std::ldexp(1e3, spread);
      return x < 100 ? 0 : std::ldexp(whole(-300, 9999) / 7, -spread);
    });
    expect_parity(step, input);
  }
  expect_parity(step + " signed=true normalize=true", textured({Type::kU16, 1000, 9, 1}));
}

TEST_P(LargeKernels, TransformsOfEveryLengthStayWithinTheirStatedError) {
  constexpr int kSide = 65;
  const Shape shape{Type::kU16, 500, 2, 1};
  const Image input = draw(shape, [&](int, int, int) { return whole(0, 9) > 0 ? 65535 : 0; });
  Convolution kernel{kSide, kSide, std::vector<double>(kSide * kSide)};
  double largest_sum = 0;
  for (double& weight : kernel.weights) largest_sum += 65535 * (weight = whole(1, 9999));
  cpu::Workspace workspace({.threads = 1});
  for (const int length : {128, 256, 512}) {
    const int results = length - kSide + 1;
    cpu::SpectralSums sums(cpu::view(workspace, input), kernel,
                           {length, results, divide_up(shape.width, results)});
    const std::span<const double> row = sums.row(1);
    for (int x = 0; x < shape.width; ++x) {
      double exact = 0;
      for (int cell = 0; cell < kSide * kSide; ++cell) {
        exact += kernel.weights[cell] *
                 sample_at(input, reflect(x + cell % kSide - kSide / 2, shape.width),
                           reflect(1 + cell / kSide - kSide / 2, shape.height));
      }
      // The stated error is for the worst case, so any one case must be well inside it.
      ASSERT_NEAR(row[x], exact, cpu::SpectralSums::kErrorShare * largest_sum / 100) << length;
    }
  }
}

}  // namespace
}  // namespace cytomill::test
