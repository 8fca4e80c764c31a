// fill_holes and cutout, from operations on whole words of a mask.

#include <algorithm>
#include <bit>
#include <cstdint>
#include <functional>
#include <limits>
#include <utility>

#include "cpu/kernels/masks.h"
#include "cpu/runs/runs.h"
#include "cpu/runtime/step_table.h"
#include "pipeline/steps/cutout.h"

namespace cytomill::cpu {
namespace {

// As cut_out describes them.
struct MaskOperations {
  Workspace& workspace;

  [[nodiscard]] Image complement(const Image& a) const {
    return combine_masks(workspace, a, a, [](Word word, Word) { return ~word; });
  }
  [[nodiscard]] Image both(const Image& a, const Image& b) const {
    return combine_masks(workspace, a, b, std::bit_and());
  }
  [[nodiscard]] Image either(const Image& a, const Image& b) const {
    return combine_masks(workspace, a, b, std::bit_or());
  }
  [[nodiscard]] Image without(const Image& a, const Image& b) const {
    return combine_masks(workspace, a, b, [](Word kept, Word dropped) { return kept & ~dropped; });
  }

  [[nodiscard]] Image any_within(const Image& a, int before, int after) const {
    Image result = compute(dilate_by_square(view(workspace, a), std::min(before, after)));
    for (int i = 0; i < std::abs(after - before); ++i)
      reach_further(result, after > before ? 1 : -1);
    return result;
  }

  [[nodiscard]] Image nearest(const Image& a, Point to) const {
    Image result = workspace.zeros(a.shape());
    const Runs runs(workspace, a);
    Point best{};
    std::int64_t least = std::numeric_limits<std::int64_t>::max();
    for (const Run& run : runs.all()) {
      const Point p = {std::clamp(to.x, run.start, run.end - 1), run.y};
      const std::int64_t square =
          std::int64_t{p.x - to.x} * (p.x - to.x) + std::int64_t{p.y - to.y} * (p.y - to.y);
      if (square < least) std::tie(least, best) = std::pair{square, p};
    }
    if (!runs.all().empty()) result.set(best.x, best.y);
    return result;
  }

  [[nodiscard]] Image connected(const Image& a, const Image& b) const {
    Image reached = both(a, b);
    spread(workspace, a, 4, reached);
    return reached;
  }

  [[nodiscard]] Image fill_holes(const Image& a) const {
    Image border = workspace.zeros(a.shape());
    for (int y = 0; y < a.height(); ++y) {
      const int step = y == 0 || y == a.height() - 1 ? 1 : std::max(a.width() - 1, 1);
      for (int x = 0; x < a.width(); x += step) border.set(x, y);
    }
    return complement(connected(complement(a), border));
  }

  // Sets each pixel whose neighbour in x, in y or in both is set, on the side that `sign` gives.
  static void reach_further(Image& mask, int sign) {
    const int count = word_count(mask.width());
    const Rows<Word> words = mask.rows<Word>();
    // In this order, each word reads only those that are yet to change.
    const auto nth = [sign](int n, int size) { return sign > 0 ? n : size - 1 - n; };
    const auto wider = [&](int i, int y) -> Word {
      if (y < 0 || y >= mask.height()) return 0;
      const Word own = words[y][i];
      const Word next = i + sign >= 0 && i + sign < count ? words[y][i + sign] : 0;
      return own |
             (sign > 0 ? own >> 1 | next << (kWordBits - 1) : own << 1 | next >> (kWordBits - 1));
    };
    for (int row = 0; row < mask.height(); ++row) {
      const int y = nth(row, mask.height());
      for (int n = 0; n < count; ++n) {
        const int i = nth(n, count);
        words[y][i] = wider(i, y) | wider(i, y + sign);
      }
      words[y][count - 1] &= last_word_bits(mask.width());
    }
  }
};

Outcome fill_holes(const StepContext& context) {
  return {MaskOperations{context.workspace()}.fill_holes(context.image())};
}

Outcome cutout(const StepContext& context) {
  Image mask =
      cut_out(MaskOperations{context.workspace()}, context.image(), context.step.arguments);
  std::int64_t area = 0;
  for (int y = 0; y < mask.height(); ++y) {
    for (int i = 0; i < word_count(mask.width()); ++i) area += std::popcount(mask.row<Word>(y)[i]);
  }
  return {std::move(mask), {{"area", area}}};
}

BandScratch fill_holes_scratch(const Step& step) {
  return {3 * bytes_of(step) + kSpreadBytes * pixels_of(step)};
}

// Up to 16 masks, and the runs among which the starting place is sought.
BandScratch cutout_scratch(const Step& step) {
  return {16 * bytes_of(step) + kRunBytes / 2 * framed_pixels_of(step),
          ring_of(step.input_shape(), 4 * step.arguments.integer("gap") + 3)};
}

}  // namespace

std::vector<StepEntry> steps_in_holes() {
  return {{"fill_holes", fill_holes, Reads::kWholeImage, fill_holes_scratch},
          {"cutout", cutout, Reads::kWholeImage, cutout_scratch}};
}

}  // namespace cytomill::cpu
