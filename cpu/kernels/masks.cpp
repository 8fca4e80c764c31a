#include "cpu/kernels/masks.h"

#include <vector>

#include "core/base/cancellation.h"

namespace cytomill::cpu {
namespace {

// The stretches of `allowed` that have a bit of `seeds`.
Word fill_stretches(Word seeds, Word allowed) {
  // A carry runs up from each seed to the end of its stretch.
  Word filled = seeds | (((allowed + seeds) ^ allowed) & allowed);
  for (int step = 1; step < kWordBits; step *= 2) {
    filled |= (filled >> step) & allowed;
    allowed &= allowed >> step;
  }
  return filled;
}

// Spreads within some rows. A word is looked at again only when a neighbour has gained a pixel, and
// none can gain more than it has bits, so the time is in proportion to the area.
class Spreader {
 public:
  Spreader(const Image& allowed, int connectivity, Image& reached, int top, int end)
      : allowed_(allowed.rows<Word>()),
        reached_(reached.rows<Word>()),
        count_(word_count(allowed.width())),
        takes_diagonals_(connectivity == 8),
        top_(top),
        end_(end) {}

  // With `is_sweeping`, the rows below are yet to have their turn.
  void spread_into_row(int y, bool is_sweeping) {
    for (int i = 0; i < count_; ++i) {
      if (missing({i, y}) == 0) continue;
      const int last_row = is_sweeping ? y : end_ - 1;
      visit({i, y}, last_row);
      while (!pending_.empty()) {
        const Point next = pending_.back();
        pending_.pop_back();
        visit(next, last_row);
      }
    }
  }

 private:
  // A Point's x counts words here.
  [[nodiscard]] Word missing(Point at) const { return allowed_[at] & ~reached_[at]; }

  // The pixels of a word that have a reached one to their left or right in row y.
  [[nodiscard]] Word beside_reached(int i, int y) const {
    const Word* row = reached_[y];
    return row[i] << 1 | row[i] >> 1 | (i > 0 ? row[i - 1] >> (kWordBits - 1) : 0) |
           (i + 1 < count_ ? row[i + 1] << (kWordBits - 1) : 0);
  }

  [[nodiscard]] Word touched(Point at) const {
    Word found = beside_reached(at.x, at.y);
    for (const int y : {at.y - 1, at.y + 1}) {
      if (y < top_ || y >= end_) continue;
      found |= reached_[y][at.x] | (takes_diagonals_ ? beside_reached(at.x, y) : 0);
    }
    return found;
  }

  void visit(Point at, int last_row) {
    cancellation_point();
    const Word wanted = missing(at);
    const Word seeds = wanted & touched(at);
    if (seeds == 0) return;
    const Word gained = fill_stretches(seeds, wanted);
    reached_[at] |= gained;
    const auto offer = [&](Point to, Word pixels) {
      if ((missing(to) & pixels) != 0) pending_.push_back(to);
    };
    for (int y = std::max(at.y - 1, top_); y <= std::min(at.y + 1, last_row); ++y) {
      offer({at.x, y}, gained | gained << 1 | gained >> 1);
      if (at.x > 0) offer({at.x - 1, y}, gained << (kWordBits - 1));
      if (at.x + 1 < count_) offer({at.x + 1, y}, gained >> (kWordBits - 1));
    }
  }

  Rows<const Word> allowed_;
  Rows<Word> reached_;
  int count_;
  bool takes_diagonals_;
  int top_;
  int end_;
  std::vector<Point> pending_;
};

}  // namespace

void shift(const Word* row, int count, int offset, Word* result) {
  const int bits = offset & (kWordBits - 1);
  const Word* from = row + (offset - bits) / kWordBits;
  // In two moves, because a shift by the whole width of a word is undefined.
  for (int i = 0; i < count; ++i) {
    result[i] = from[i] >> bits | from[i + 1] << 1 << (kWordBits - 1 - bits);
  }
}

void spread(Workspace& workspace, const Image& allowed, int connectivity, Image& reached) {
  const std::vector<Band> bands = workspace.bands(allowed.shape());
  workspace.for_each(bands, [&](Band band) {
    Spreader within_band(allowed, connectivity, reached, band.first, band.end);
    for (int y = band.first; y < band.end; ++y) within_band.spread_into_row(y, true);
  });
  Spreader across_seams(allowed, connectivity, reached, 0, allowed.height());
  for (const Band& band : std::span(bands).subspan(1)) {
    across_seams.spread_into_row(band.first - 1, false);
    across_seams.spread_into_row(band.first, false);
  }
}

}  // namespace cytomill::cpu
