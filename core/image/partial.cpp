#include "core/image/partial.h"

#include <algorithm>

namespace cytomill {

void join(const Moments& part, Moments& whole) {
  for (int i = 0; i < FloatSum::kDigits; ++i) whole.sum.digits[i] += part.sum.digits[i];
  for (int i = 0; i < SquareSum::kDigits; ++i) whole.squares.digits[i] += part.squares.digits[i];
  whole.highest_key = std::max(whole.highest_key, part.highest_key);
  whole.lowest_key_inverted = std::max(whole.lowest_key_inverted, part.lowest_key_inverted);
  whole.carry();
}

void join(const ShapeSums& part, ShapeSums& whole) {
  for (int i = 0; i < ShapeSums::kTotals; ++i) whole.totals[i] += part.totals[i];
  for (int i = 0; i < ShapeSums::kExtremes; ++i) {
    whole.extremes[i] = std::max(whole.extremes[i], part.extremes[i]);
  }
}

void join(const CutObject& part, CutObject& whole) {
  join(part.shape, whole.shape);
  whole.intensities.resize(part.intensities.size());
  for (std::size_t i = 0; i < part.intensities.size(); ++i)
    join(part.intensities[i], whole.intensities[i]);
  whole.samples.resize(part.samples.size());
  for (std::size_t i = 0; i < part.samples.size(); ++i)
    whole.samples[i].insert(whole.samples[i].end(), part.samples[i].begin(), part.samples[i].end());
  whole.parents.insert(whole.parents.end(), part.parents.begin(), part.parents.end());
}

}  // namespace cytomill
