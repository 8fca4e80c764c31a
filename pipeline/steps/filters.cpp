#include "pipeline/steps/filters.h"

#include <algorithm>
#include <cmath>

#include "core/base/refuse.h"
#include "pipeline/steps/families.h"
#include "pipeline/steps/gaussian.h"

namespace cytomill {
namespace {

constexpr int kMaxKernelSide = 65;

double gaussian_work(const Step& step) {
  const Shape& input = step.input_shape();
  const int size = kernel_size_of(step);
  return (2 + size) * samples_of(step) + 2.0 * size * input.height * input.channels;
}

StepSpec gaussian() {
  return {
      .name = "gaussian",
      .family = "filters",
      .help = "Blurs each channel with a Gaussian. With neither size nor sigma, sigma is 1.",
      .details =
          "The kernel, its size for a given sigma and the reflected border are those of OpenCV's "
          "`GaussianBlur`, which it equals on u8 and u16. `size=3` is [1 2 1] / 4 each way.",
      .accepts = Accepts::any_image(),
      .parameters = {{.name = "size",
                      .kind = ParameterKind::kInteger,
                      .help = "The kernel's width in pixels; auto follows from sigma.",
                      .default_value = "auto",
                      .allows_auto = true,
                      .limits = {1, 2 * kMaxGaussianRadius + 1},
                      .odd = true},
                     {.name = "sigma",
                      .help = "The standard deviation in pixels; auto follows from size.",
                      .default_value = "auto",
                      .allows_auto = true,
                      .limits = {0.1, kMaxGaussianRadius / 4.0}}},
      .result = same_shape,
      .tiling = Tiling::local([](const Step& step) {
        return gaussian_radius(step.arguments, step.input_shape().type);
      }),
      .work = gaussian_work,
      .examples = {"", "size=1", "size=3", "size=5", "size=7", "size=9", "size=11", "sigma=2",
                   "size=15 sigma=4", "size=17", "sigma=12"},
  };
}

double mean_work(const Step& step) {
  return step.arguments.integer("iterations") *
         box_mean_work(step.input_shape(), step.arguments.integer("radius"));
}

StepSpec mean() {
  return {
      .name = "mean",
      .family = "filters",
      .help = "Averages each channel over a square, in a time that does not grow with its size.",
      .details =
          "The border is reflected. Sums are exact. Integers are rounded once an iteration, and "
          "f32 after the columns and again after the rows.",
      .accepts = Accepts::any_image(),
      .parameters = {{.name = "radius",
                      .kind = ParameterKind::kInteger,
                      .help = "The square is 2 * radius + 1 pixels wide.",
                      .default_value = "1",
                      .limits = {0, 500}},
                     iterations_parameter()},
      .result = same_shape,
      .tiling = Tiling::local([](const Step& step) {
        return step.arguments.integer("radius") * step.arguments.integer("iterations");
      }),
      .kernel_size = kernel_of_radius,
      .work = mean_work,
      .examples = {"", "radius=0", "radius=7", "radius=2 iterations=3", "radius=90"},
  };
}

double median_work(const Step& step) {
  const int size = kernel_size_of(step);
  return 10 * size * size * samples_of(step);
}

StepSpec median() {
  return {
      .name = "median",
      .family = "filters",
      .help = "Takes each channel's median over a square, which removes specks and keeps edges.",
      .details = "The border is replicated. It equals OpenCV's `medianBlur`.",
      .accepts = Accepts::image_or_mask(),
      .parameters = {{.name = "radius",
                      .kind = ParameterKind::kInteger,
                      .help = "The square is 2 * radius + 1 pixels wide.",
                      .default_value = "1",
                      .limits = {1, 3}}},
      .result = same_shape,
      .tiling = Tiling::local([](const Step& step) { return step.arguments.integer("radius"); }),
      .work = median_work,
      .examples = {"", "radius=2", "radius=3"},
  };
}

StepSpec sharpen() {
  return {
      .name = "sharpen",
      .family = "filters",
      .help = "Adds the 4-neighbour Laplacian to each channel.",
      .details =
          "With `amount=1`, the kernel is [0 -1 0; -1 5 -1; 0 -1 0]. The border is reflected.",
      .accepts = Accepts::any_image(),
      .parameters = {{.name = "amount",
                      .help = "How much of the Laplacian to add.",
                      .default_value = "1",
                      .limits = {0, 100}}},
      .result = same_shape,
      .tiling = Tiling::local(fixed_halo<1>),
      .examples = {"", "amount=0.25"},
  };
}

// A kernel of ones, as pipeline text.
std::string ones(int rows, int columns) {
  std::string text = "kernel=[";
  for (int cell = 1; cell <= rows * columns; ++cell) text += cell % columns == 0 ? "1;" : "1 ";
  return text + "] normalize=true";
}

double convolve_work(const Step& step) {
  const Matrix& kernel = step.arguments.matrix("kernel");
  const Shape& input = step.input_shape();
  const double padded_samples =
      (input.width + kernel.columns) * 1.0 * input.height * input.channels;
  return (4 + kernel.rows * (1 + kernel.columns / 2.0)) * padded_samples;
}

StepSpec convolve() {
  return {
      .name = "convolve",
      .family = "filters",
      .help = "Filters each channel with your own kernel.",
      .details =
          "As in OpenCV's `filter2D` and in ImageJ, the kernel lies on the image as it is written: "
          "its first number weighs the pixel above and to the left. The border is reflected. "
          "Weights are rounded to f32, and sums are doubles.",
      .accepts = Accepts::any_image(),
      .parameters = {{.name = "kernel",
                      .kind = ParameterKind::kMatrix,
                      .help = "An odd number of rows and of columns, each at most 65.",
                      .required = true,
                      .limits = kFactorLimits},
                     {.name = "normalize",
                      .kind = ParameterKind::kFlag,
                      .help = "Divides by the kernel's sum.",
                      .default_value = "false"},
                     {.name = "flip",
                      .kind = ParameterKind::kFlag,
                      .help = "Turns the kernel by 180 degrees first, as SciPy's convolve does.",
                      .default_value = "false"},
                     signed_parameter()},
      .check = convolution,
      .result = f32_if_signed,
      .tiling = Tiling::local([](const Step& step) {
        const Matrix& kernel = step.arguments.matrix("kernel");
        return std::max(kernel.rows, kernel.columns) / 2;
      }),
      .work = convolve_work,
      .examples = {"kernel=[1 2 1; 2 4 2; 1 2 1] normalize=true", "kernel=[0.5]",
                   "kernel=[-1 0.3 2 0 0.7] signed=true",
                   "kernel=[1 0 -2; 3 .1 0; -1 0 .5] flip=true",
                   "kernel=[1 -7 3 0 2; 5 1 -9 4 1; 0 2 6 -3 8] signed=true normalize=true",
                   "kernel=[65535; -2; 0; 9; -65535; 1; 3]", ones(17, 3), ones(3, 19),
                   ones(kMaxKernelSide, kMaxKernelSide)},
  };
}

}  // namespace

std::vector<StepSpec> filter_steps() {
  return {gaussian(), mean(), median(), sharpen(), convolve()};
}

Stencil sharpen_stencil(const Arguments& arguments) {
  return {.kind = Stencil::Kind::kSharpen, .amount = arguments.number("amount")};
}

Convolution convolution(const Arguments& arguments) {
  const Matrix& kernel = arguments.matrix("kernel");
  if (kernel.rows % 2 == 0 || kernel.columns % 2 == 0 ||
      std::max(kernel.rows, kernel.columns) > kMaxKernelSide) {
    refuse("kernel has {} rows and {} columns; each must be odd, and at most {}", kernel.rows,
           kernel.columns, kMaxKernelSide);
  }
  Convolution result{kernel.rows, kernel.columns, {}};
  double sum = 0;
  double size = 0;
  for (const double cell : kernel.cells) {
    sum += result.weights.emplace_back(static_cast<float>(cell));
    size += std::abs(cell);
  }
  if (arguments.flag("flip")) std::ranges::reverse(result.weights);
  if (arguments.flag("normalize")) {
    // Decimals that cancel, such as 0.1 0.2 -0.3, leave a trace of rounding.
    if (std::abs(sum) <= 1e-7 * size) refuse("the kernel adds up to 0, so it cannot be normalized");
    result.divisor = sum;
  }
  return result;
}

}  // namespace cytomill
