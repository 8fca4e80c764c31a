#include "core/exact_sum.h"

namespace cytomill {

// count * squares - sum^2 is worked out in full, because in doubles a small spread about a large
// mean would cancel away.
double Moments::variance(std::int64_t count) const {
  FloatSum total = sum;
  total.drop_sign();
  SquareSum square_total = squares;
  square_total.carry();

  SquareSum spread{};
  const auto add_product = [&](int digit, std::uint64_t a, std::uint64_t b, int sign) {
    spread.digits[digit] += sign * static_cast<std::int64_t>(a * b % SquareSum::kBase);
    spread.digits[digit + 1] += sign * static_cast<std::int64_t>(a * b / SquareSum::kBase);
  };
  for (int i = 0; i + 1 < SquareSum::kDigits; ++i) add_product(i, square_total.digits[i], count, 1);
  for (int i = 0; i < FloatSum::kDigits; ++i) {
    for (int j = 0; j < FloatSum::kDigits; ++j) {
      add_product(i + j, total.digits[i], total.digits[j], -1);
    }
  }
  return spread.value() / static_cast<double>(count) / static_cast<double>(count);
}

}  // namespace cytomill
