// The exact Euclidean distance transform. Most pixels lie near an object's edge, and find their own
// distance from a byte for each of a few rows above and below. A column with a deeper pixel gets a
// thread that goes down all of it, so the worst case stays in proportion to the area.

#include "gpu/steps/segmentation/distance.h"

#include <cstdint>
#include <utility>

#include "core/math/distance.h"
#include "gpu/kernels/for_each.cuh"
#include "gpu/runtime/step_table.h"

namespace cytomill::gpu {
namespace {

constexpr int kNear = 63;
// A pixel's byte is its distance along the row, up to kNear + 1, or 0 outside every object. This
// bit says that the pixel above is in another object.
constexpr unsigned kStartsColumn = 0x80;

__device__ int lowest_bit(std::uint64_t bits) {
  return __ffsll(static_cast<long long>(bits)) - 1;
}

__device__ int highest_bit(std::uint64_t bits) {
  return 63 - __clzll(static_cast<long long>(bits));
}

// For a whole warp. Which pixels of a word differ from the one on their left.
__device__ std::uint32_t changes_in(const LabelView& objects, int word, int y) {
  const int width = objects.rows.width;
  if (word < 0 || 32 * word >= width) return 0;
  const std::uint32_t* row = objects.rows[y];
  if (!objects.is_mask) {
    const int x = 32 * word + static_cast<int>(threadIdx.x % kWarpSize);
    return __ballot_sync(kWholeWarp, x > 0 && x < width && row[x] != row[x - 1] ? 1 : 0);
  }
  const std::uint32_t before = word > 0 ? row[word - 1] >> 31 : row[0] & 1U;
  return (row[word] ^ (row[word] << 1 | before)) & ~0U >> max(32 * word + 32 - width, 0);
}

// A warp takes one word.
__global__ void look_along_rows(Grid grid, LabelView objects, Rows<std::uint8_t> near) {
  Point p{};
  if (!grid.locate(p.x, p.y)) return;
  const Label own = objects[p];
  unsigned byte = 0;
  if (__any_sync(kWholeWarp, own != 0 ? 1 : 0) != 0) {
    const int lane = p.x % kWarpSize;
    const auto changes = [&](int offset) { return changes_in(objects, p.x / 32 + offset, p.y); };
    const std::uint64_t middle = changes(0);
    const std::uint64_t left = std::uint64_t{changes(-1)} << 32 | changes(-2);
    const std::uint64_t right = std::uint64_t{changes(2)} << 32 | changes(1);
    // The 64 changes up to this pixel's, and the 64 after it.
    const std::uint64_t earlier = middle << (63 - lane) | left >> (lane + 1);
    const std::uint64_t later = middle >> (lane + 1) | right << (31 - lane);
    byte = min(64 - highest_bit(earlier | 1U), 1 + lowest_bit(later | std::uint64_t{1} << 63));
    if (!objects.is_mask && p.y > 0 && objects[beside(p, 0)] != own) byte |= kStartsColumn;
  }
  if (p.x < near.width) near[p] = own != 0 ? byte : 0;
}

// Exact if it is at most the square of kNear.
__device__ int square_nearby(const Rows<const std::uint8_t>& near, Point p, unsigned own) {
  const auto square_of = [](unsigned byte) {
    const auto across = static_cast<int>(byte & ~kStartsColumn);
    return across * across;
  };
  int least = square_of(own);
  unsigned above = own;
  for (int dy = 1; dy * dy < least; ++dy) {
    const bool has_ended = (above & kStartsColumn) != 0;
    above = p.y >= dy ? near[p.y - dy][p.x] : kNear + 1;
    const unsigned below = p.y + dy < near.height ? near[p.y + dy][p.x] : kNear + 1;
    if (has_ended || (below & kStartsColumn) != 0) return dy * dy;
    least = min(least, min(square_of(above), square_of(below)) + dy * dy);
  }
  return least;
}

// A warp takes one row, there and back, if any column needs it.
__global__ void measure_rows(Grid grid, LabelView objects, const std::uint32_t* is_needed,
                             Rows<int> along_rows) {
  int lane = 0;
  int y = 0;
  if (!grid.locate(lane, y) || *is_needed == 0) return;
  const int width = along_rows.width;
  const int words = (width + 31) / 32;
  int* row = along_rows[y];
  for (int word = 0, start = 0; word < words; ++word) {
    const std::uint32_t changes = changes_in(objects, word, y);
    const std::uint32_t earlier = changes & ~(~1U << lane);
    const int x = 32 * word + lane;
    const int own_start = earlier != 0 ? 32 * word + highest_bit(earlier) : start;
    if (x < width) row[x] = own_start > 0 ? x - own_start + 1 : kEndless;
    if (changes != 0) start = 32 * word + highest_bit(changes);
  }
  for (int word = words - 1, end = 0; word >= 0; --word) {
    const std::uint32_t changes = changes_in(objects, word, y);
    const std::uint32_t later = changes & ~1U << lane;
    const int x = 32 * word + lane;
    const int own_end = later != 0 ? 32 * word + lowest_bit(later) : end;
    if (x < width && own_end > 0) row[x] = min(row[x], own_end - x);
    if (changes != 0) end = 32 * word + lowest_bit(changes);
  }
}

// Calls take(point, squared distance) for each pixel: with 0 outside every object, and maybe twice
// inside one.
template <class Take>
void find_distances(Stream& stream, const DeviceImage& image, const Take& take) {
  const LabelView objects = image.labels();
  const Shape& shape = image.shape;
  const DeviceImagePtr bytes = stream.allocate(shape.plane(Type::kU8));
  launch(stream, look_along_rows, Grid(round_up(shape.width, kWarpSize), shape.height), objects,
         bytes->rows<std::uint8_t>());
  const auto near = bytes->rows<const std::uint8_t>();
  const DeviceBuffer flags = stream.allocate_zeros((shape.width + 1) * sizeof(std::uint32_t));
  auto* is_deep = flags.as<std::uint32_t>();
  auto* any_is_deep = is_deep + shape.width;
  each_pixel(stream, shape, [=] __device__(Point p) {
    const int square = square_nearby(near, p, near[p]);
    if (square <= kNear * kNear) {
      take(p, square);
    } else {
      atomic_raise(is_deep[p.x], 1U);
      atomic_raise(*any_is_deep, 1U);
    }
  });

  const DeviceImagePtr first_pass = stream.allocate(shape.plane(kTypeOf<int>));
  launch(stream, measure_rows, Grid(kWarpSize, shape.height), objects, any_is_deep,
         first_pass->rows<int>());
  const Rows<const int> along_rows = first_pass->rows<const int>();
  const DeviceImagePtr stacks = stream.allocate(first_pass->shape);
  const Rows<int> scratch = stacks->rows<int>();
  each_index(stream, shape.width, [=] __device__(std::uint32_t x) {
    if (is_deep[x] != 0)
      ColumnDistances{objects, along_rows, scratch, static_cast<int>(x)}.find(take);
  });
}

struct StoreDistance {
  Rows<float> result;

  __device__ void operator()(Point p, std::int64_t square) const {
    result[p] = distance_from_square(square);
  }

  // A double has over twice a float's digits, so its root rounds to the float's own.
  __device__ void operator()(Point p, int square) const {
    result[p] = square == 0 ? 0 : sqrtf(static_cast<float>(square));
  }
};

struct RaiseDepth {
  LabelView objects;
  ShapeSums* shapes;

  __device__ void operator()(Point p, std::uint64_t square) const {
    if (square != 0) atomic_raise(shapes[objects[p]].extremes[ShapeSums::kDepth], square);
  }
};

StageResult distance(const StepContext& context) {
  DeviceImagePtr result = context.stream.allocate(context.step.shape);
  find_distances(context.stream, context.input, StoreDistance{result->rows<float>()});
  return {std::move(result)};
}

}  // namespace

void find_depths(Stream& stream, const DeviceImage& labels, ShapeSums* shapes) {
  find_distances(stream, labels, RaiseDepth{labels.labels(), shapes});
}

std::vector<StepEntry> steps_in_distance() {
  return {{"distance", distance, Fuses::kNone, scratch_per_pixel<kDistanceBytes>}};
}

}  // namespace cytomill::gpu
