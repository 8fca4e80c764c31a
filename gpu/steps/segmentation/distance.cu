// The exact Euclidean distance transform. Most pixels lie near an object's edge, and find their own
// distance from a byte for each of a few rows above and below. A row with a deeper pixel is left to
// deep_rows.cuh, whose time does not grow with the depth.

#include "gpu/steps/segmentation/distance.h"

#include <cstdint>
#include <utility>

#include "core/math/distance.h"
#include "gpu/kernels/for_each.cuh"
#include "gpu/runtime/step_table.h"
#include "gpu/steps/segmentation/deep_rows.cuh"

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

// Which pixels of a word differ from the one on their left. For labels, a whole warp must call it.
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

// The changes in a word, and in the two words on each side of it.
class ChangesAround {
 public:
  __device__ ChangesAround(const LabelView& objects, int word, int y) {
    const auto changes = [&](int offset) { return changes_in(objects, word + offset, y); };
    middle_ = changes(0);
    left_ = std::uint64_t{changes(-1)} << 32 | changes(-2);
    right_ = std::uint64_t{changes(2)} << 32 | changes(1);
  }

  // The distance along the row from one of the word's pixels, up to kNear + 1.
  [[nodiscard]] __device__ unsigned distance_from(int pixel) const {
    // The 64 changes up to this pixel's, and the 64 after it.
    const std::uint64_t earlier = middle_ << (63 - pixel) | left_ >> (pixel + 1);
    const std::uint64_t later = middle_ >> (pixel + 1) | right_ << (31 - pixel);
    return min(64 - highest_bit(earlier | 1U), 1 + lowest_bit(later | std::uint64_t{1} << 63));
  }

 private:
  std::uint64_t left_;
  std::uint64_t middle_;
  std::uint64_t right_;
};

// A warp takes 32 pixels.
__global__ void look_along_labels(Grid grid, LabelView objects, Rows<std::uint8_t> near) {
  Point p{};
  if (!grid.locate(p.x, p.y)) return;
  const Label own = objects[p];
  unsigned byte = 0;
  if (__any_sync(kWholeWarp, own != 0 ? 1 : 0) != 0) {
    byte = ChangesAround(objects, p.x / 32, p.y).distance_from(p.x % kWarpSize);
    if (p.y > 0 && objects[beside(p, 0)] != own) byte |= kStartsColumn;
  }
  if (p.x < near.width) near[p] = own != 0 ? byte : 0;
}

constexpr int kMaskPixelsInThread = 8;

__global__ void look_along_mask(Grid grid, LabelView objects, Rows<std::uint8_t> near) {
  Point at{};
  if (!grid.locate(at.x, at.y)) return;
  const int x = at.x * kMaskPixelsInThread;
  const std::uint32_t bits = objects.rows[at.y][x / 32] >> x % 32 & ~(~0U << kMaskPixelsInThread);
  Pack<std::uint8_t, kMaskPixelsInThread> bytes{};
  if (bits != 0) {
    const ChangesAround changes(objects, x / 32, at.y);
#pragma unroll
    for (int i = 0; i < kMaskPixelsInThread; ++i) {
      bytes.samples[i] = (bits >> i & 1U) != 0 ? changes.distance_from(x % 32 + i) : 0;
    }
  }
  store_pack(near[at.y], at.x, bytes);
}

constexpr int kGuessSpacing = 64;

// Marks the rows that look deep from a few samples, to spare their pixels a long search in vain. A
// wrong guess either way costs only time.
__global__ void guess_deep_rows(Grid grid, Rows<const std::uint8_t> near, DeepRows deep) {
  constexpr int kSamples = 8;
  constexpr int kReach = (kSamples - 1) * (kSamples - 1);
  Point at{};
  if (!grid.locate(at.x, at.y)) return;
  for (int i = 0; i < kSamples; ++i) {
    // The spacing is uneven, so that stripes do not pass for a solid.
    const int dy = i % 2 == 0 ? i * i : -i * i;
    const int byte = near[replicate(at.y + dy, near.height)][at.x * kGuessSpacing];
    if (byte < kReach || byte > kNear + 1) return;
  }
  deep.mark(at.y);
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

// Calls take(point, squared distance) for each pixel: with 0 outside every object, and maybe twice.
template <class Take>
void find_distances(Stream& stream, const DeviceImage& image, const Take& take) {
  const LabelView objects = image.labels();
  const Shape& shape = image.shape;
  const DeviceImagePtr bytes = stream.allocate(shape.plane(Type::kU8));
  if (objects.is_mask) {
    launch(stream, look_along_mask, Grid(divide_up(shape.width, kMaskPixelsInThread), shape.height),
           objects, bytes->rows<std::uint8_t>());
  } else {
    launch(stream, look_along_labels, Grid(round_up(shape.width, kWarpSize), shape.height), objects,
           bytes->rows<std::uint8_t>());
  }
  const auto near = bytes->rows<const std::uint8_t>();
  const DeviceBuffer flags = stream.allocate_zeros((shape.height + 1) * sizeof(std::uint32_t));
  const DeepRows deep{flags.as<std::uint32_t>()};
  launch(stream, guess_deep_rows, Grid(divide_up(shape.width, kGuessSpacing), shape.height), near,
         deep);
  each_pixel(stream, shape, [=] __device__(Point p) {
    const unsigned own = near[p];
    if (own != 0 && deep.has(p.y)) return;
    const int square = square_nearby(near, p, own);
    if (square <= kNear * kNear) {
      take(p, square);
    } else {
      deep.mark(p.y);
    }
  });
  measure_deep_rows(stream, objects, deep, take);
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

void find_depths(Stream& stream, const DeviceImage& labels, const LabelView& counted,
                 ShapeSums* shapes) {
  find_distances(stream, labels, RaiseDepth{counted, shapes});
}

std::vector<StepEntry> steps_in_distance() {
  return {{"distance", distance, Fuses::kNone, scratch_per_pixel<kDistanceBytes>}};
}

}  // namespace cytomill::gpu
