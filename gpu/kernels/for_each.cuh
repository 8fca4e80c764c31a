#pragma once

// Kernels with a thread for each item, pixel or strip, written as lambdas.

#include <cstddef>
#include <cstdint>

#include "core/math/pixel.h"
#include "gpu/kernels/atomics.cuh"
#include "gpu/kernels/launch.cuh"
#include "gpu/runtime/device_image.h"

namespace cytomill::gpu {

template <class Visit>
__global__ void visit_grid(Grid grid, Visit visit) {
  Point p{};
  if (grid.locate(p.x, p.y)) visit(p);
}

template <class Visit>
void each_point(const Stream& stream, Grid grid, const Visit& visit) {
  launch(stream, visit_grid<Visit>, grid, visit);
}

template <class Visit>
void each_pixel(const Stream& stream, const Shape& shape, const Visit& visit) {
  each_point(stream, Grid(shape.width, shape.height), visit);
}

template <class Visit>
__global__ void visit_indices(Grid grid, Visit visit) {
  Point p{};
  if (grid.locate(p.x, p.y)) visit(static_cast<std::uint32_t>(p.x));
}

template <class Visit>
void each_index(const Stream& stream, std::size_t count, const Visit& visit) {
  if (count > 0) launch(stream, visit_indices<Visit>, Grid(count, 1), visit);
}

template <class Test>
__global__ void set_where(Grid grid, MaskRows mask, Test test) {
  Point p{};
  if (grid.locate(p.x, p.y) && test(p)) atomic_set_bit(mask[p.y], p.x);
}

// A mask of that size, set where `test(point)` holds.
template <class Test>
DeviceImagePtr mask_where(Stream& stream, const Shape& size, const Test& test) {
  DeviceImagePtr mask = stream.allocate_zeros(size.plane(Type::kMask));
  launch(stream, set_where<Test>, Grid(size.width, size.height), mask->rows<std::uint32_t>(), test);
  return mask;
}

inline constexpr int kLongestStretch = 16;

template <class Visit>
__global__ void visit_stretches(Grid grid, LabelView objects, Visit visit) {
  int x = 0;
  int strip = 0;
  if (!grid.locate(x, strip)) return;
  const int limit = lesser((strip + 1) * kLongestStretch, objects.rows.height);
  for (int top = strip * kLongestStretch, end = 0; top < limit; top = end) {
    const Label label = objects[{x, top}];
    end = top + 1;
    while (end < limit && objects[{x, end}] == label) ++end;
    if (label != 0) visit(label, Point{x, top}, end);
  }
}

// Calls visit(label, first point, end row) for short stretches of a column, which between them
// cover every object. A thread can then add up several pixels for each atomic update.
template <class Visit>
void each_stretch(const Stream& stream, const LabelView& objects, const Visit& visit) {
  const Grid strips(objects.rows.width, divide_up(objects.rows.height, kLongestStretch));
  launch(stream, visit_stretches<Visit>, strips, objects, visit);
}

}  // namespace cytomill::gpu
