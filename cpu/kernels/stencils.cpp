// The 3x3 operators, and the 3x3 median.

#include "cpu/simd/stencils.h"

#include <functional>
#include <utility>

#include "cpu/runtime/row_ring.h"
#include "cpu/shared.h"

namespace cytomill::cpu {
namespace {

class StencilRows final : public RowStream {
 public:
  using Kernel = std::function<void(simd::ThreeRows rows, void* results)>;

  StencilRows(const LazyImage& input, Border border, Kernel kernel)
      : window_(input, 1, 1, border), kernel_(std::move(kernel)) {}

  const void* row(int y, void* buffer) override {
    window_.centre_on(y);
    kernel_({window_[y - 1], window_[y], window_[y + 1]}, buffer);
    return buffer;
  }

 private:
  RowWindow window_;
  Kernel kernel_;
};

}  // namespace

LazyImage apply_stencil(const LazyImage& input, const Stencil& stencil) {
  const Shape shape = input.shape;
  return filtered<StencilRows>(input, shape.with(stencil.is_signed ? Type::kF32 : shape.type), 1,
                               stencil.border(), [=](simd::ThreeRows rows, void* results) {
                                 simd::stencils().apply(stencil, shape, rows, results);
                               });
}

LazyImage median_3x3(const LazyImage& input) {
  return filtered<StencilRows>(input, input.shape, 1, Border::kReplicate,
                               [shape = input.shape](simd::ThreeRows rows, void* results) {
                                 simd::stencils().median(shape, rows, results);
                               });
}

}  // namespace cytomill::cpu
