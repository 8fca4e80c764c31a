#pragma once

// The inverse DCT of Loeffler, Ligtenberg and Moschytz, with the constants and rounding of
// libjpeg-turbo's default, for both compilers.

#include "codec/jpeg/parallel/unroll.h"
#include "core/math/host_device.h"

namespace cytomill::jpeg {

// libjpeg-turbo's SIMD code holds sums in 16 bits, and saturates where its C code wraps round. The
// two agree with each other, and with this file, on a block whose coefficients' squares add up to
// kMostEnergy at most, and whose samples come out within kFarthestSample of mid-grey. The squares
// of real pixels' coefficients add up to 1024 * 1024 at most, before quantisation.
inline constexpr int kMostEnergy = 2000 * 2000;
inline constexpr int kFarthestSample = 511;

// Transforms 8 numbers that are kStride apart, and divides them by 2^kShift. The constants have 13
// fraction bits.
template <int kStride, int kShift>
CYTOMILL_HOST_DEVICE void inverse_dct_line(int* line) {
  const auto in = [&](int i) { return line[i * kStride]; };
  constexpr int kHalf = 1 << (kShift - 1);
  const int sum = (in(0) + in(4)) * 8192 + kHalf;
  const int difference = (in(0) - in(4)) * 8192 + kHalf;
  const int even_turn = (in(2) + in(6)) * 4433;
  const int wide = even_turn + in(2) * 6270;
  const int narrow = even_turn - in(6) * 15137;
  const int even[4] = {sum + wide, difference + narrow, difference - narrow, sum - wide};

  const int odd_turn = (in(1) + in(3) + in(5) + in(7)) * 9633;
  const int of_1_7 = (in(1) + in(7)) * -7373;
  const int of_3_5 = (in(3) + in(5)) * -20995;
  const int of_3_7 = odd_turn - (in(3) + in(7)) * 16069;
  const int of_1_5 = odd_turn - (in(1) + in(5)) * 3196;
  const int odd[4] = {in(1) * 12299 + of_1_7 + of_1_5, in(3) * 25172 + of_3_5 + of_3_7,
                      in(5) * 16819 + of_3_5 + of_1_5, in(7) * 2446 + of_1_7 + of_3_7};
  for (int i = 0; i < 4; ++i) {
    line[i * kStride] = (even[i] + odd[i]) >> kShift;
    line[(7 - i) * kStride] = (even[i] - odd[i]) >> kShift;
  }
}

// Turns a block's coefficients into its samples' differences from mid-grey. The columns' results
// keep 2 fraction bits, and the two directions together scale by 8.
CYTOMILL_HOST_DEVICE inline void inverse_dct(int (&block)[64]) {
  CYTOMILL_UNROLL
  for (int x = 0; x < 8; ++x) inverse_dct_line<8, 13 - 2>(block + x);
  CYTOMILL_UNROLL
  for (int y = 0; y < 8; ++y) inverse_dct_line<1, 13 + 2 + 3>(block + 8 * y);
}

}  // namespace cytomill::jpeg
