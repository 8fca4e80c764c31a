// Most pixels lie near an object's edge, and settle their own distance by looking a few rows up and
// down. A column with a deeper one gets a thread that goes down all of it, so the worst case stays
// in proportion to the area.

#include "gpu/distance.h"

#include <cstdint>
#include <utility>

#include "core/distance_math.h"
#include "gpu/each.cuh"
#include "gpu/steps.h"

namespace cytomill::gpu {
namespace {

constexpr int kNearRows = 48;

// The columns at which the label last changes before a word, and first changes after it. 0 for
// none.
struct Span {
  int start;
  int end;
};

__device__ int lowest_bit(std::uint32_t bits) {
  return __ffs(static_cast<int>(bits)) - 1;
}

__device__ int highest_bit(std::uint32_t bits) {
  return 31 - __clz(static_cast<int>(bits));
}

DeviceImagePtr distances_along_rows(Stream& stream, const DeviceImage& image) {
  const LabelView objects = image.labels();
  const DeviceImagePtr change_mask = mask_where(stream, image.shape, [objects] __device__(Point p) {
    return p.x > 0 && objects[p] != objects[beside(p, 1)];
  });
  const MaskRows changes = change_mask->rows<std::uint32_t>();
  const int words = static_cast<int>(changes.stride);
  const DeviceBuffer memory = stream.allocate(changes.stride * changes.height * sizeof(Span));
  const Rows<Span> spans{memory.as<Span>(), changes.stride, words, changes.height};
  each_index(stream, changes.height, [=] __device__(std::uint32_t row) {
    const int y = static_cast<int>(row);
    Span found{};
    for (int left = 0, right = words - 1; left < words; ++left, --right) {
      spans[y][left].start = found.start;
      spans[y][right].end = found.end;
      if (changes[y][left] != 0) found.start = 32 * left + highest_bit(changes[y][left]);
      if (changes[y][right] != 0) found.end = 32 * right + lowest_bit(changes[y][right]);
    }
  });

  DeviceImagePtr result = stream.allocate(image.shape.plane(kTypeOf<int>));
  const Rows<int> along_rows = result->rows<int>();
  each_pixel(stream, image.shape, [=] __device__(Point p) {
    const Point word = {p.x / 32, p.y};
    const std::uint32_t later = changes[word] & ~1U << p.x % 32;
    const std::uint32_t earlier = changes[word] ^ later;
    const int start = earlier != 0 ? 32 * word.x + highest_bit(earlier) : spans[word].start;
    const int end = later != 0 ? 32 * word.x + lowest_bit(later) : spans[word].end;
    along_rows[p] = lesser(start > 0 ? p.x - start + 1 : kEndless, end > 0 ? end - p.x : kEndless);
  });
  return result;
}

// Exact if it is at most the square of kNearRows.
__device__ std::int64_t square_nearby(const LabelView& objects, const Rows<const int>& along_rows,
                                      Point p) {
  const Label own = objects[p];
  std::int64_t least = std::int64_t{along_rows[p]} * along_rows[p];
  for (int dy = 1; dy <= kNearRows && dy * dy < least; ++dy) {
    for (int sign = -1; sign <= 1; sign += 2) {
      const Point q = {p.x, p.y + sign * dy};
      if (!along_rows.contains(q)) continue;
      const std::int64_t across = objects[q] == own ? along_rows[q] : 0;
      least = lesser(least, across * across + dy * dy);
    }
  }
  return least;
}

// Calls take(point, squared distance), once or twice, for each pixel that is in an object.
template <class Take>
void find_distances(Stream& stream, const DeviceImage& image, const Take& take) {
  const LabelView objects = image.labels();
  const DeviceImagePtr first_pass = distances_along_rows(stream, image);
  const Rows<const int> along_rows = first_pass->rows<const int>();
  const DeviceBuffer memory = stream.allocate_zeros(image.shape.width * sizeof(std::uint32_t));
  auto* is_deep = memory.as<std::uint32_t>();
  each_pixel(stream, image.shape, [=] __device__(Point p) {
    if (objects[p] == 0) return;
    const std::int64_t square = square_nearby(objects, along_rows, p);
    if (square <= kNearRows * kNearRows) {
      take(p, square);
    } else {
      atomic_raise(is_deep[p.x], 1U);
    }
  });
  const DeviceImagePtr stacks = stream.allocate(first_pass->shape);
  const Rows<int> scratch = stacks->rows<int>();
  each_index(stream, image.shape.width, [=] __device__(std::uint32_t x) {
    if (is_deep[x] != 0)
      ColumnDistances{objects, along_rows, scratch, static_cast<int>(x)}.find(take);
  });
}

struct StoreDistance {
  Rows<float> result;

  __device__ void operator()(Point p, std::int64_t square) const {
    result[p] = distance_from_square(square);
  }
};

struct RaiseDepth {
  LabelView objects;
  ShapeSums* shapes;

  __device__ void operator()(Point p, std::uint64_t square) const {
    atomic_raise(shapes[objects[p]].extremes[ShapeSums::kDepth], square);
  }
};

}  // namespace

void find_depths(Stream& stream, const DeviceImage& labels, ShapeSums* shapes) {
  find_distances(stream, labels, RaiseDepth{labels.labels(), shapes});
}

StageResult distance(const Call& call) {
  DeviceImagePtr result = call.stream.allocate_zeros(call.step.shape);
  find_distances(call.stream, call.input, StoreDistance{result->rows<float>()});
  return {std::move(result)};
}

}  // namespace cytomill::gpu
