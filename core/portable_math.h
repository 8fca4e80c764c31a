#pragma once

#include <cmath>

#include "core/host_device.h"

namespace cytomill {

// e^x for x <= 0, to about one unit in the last place. It uses only operations that IEEE 754 fixes,
// so unlike libm's exp it gives the same bits on every machine.
CYTOMILL_HOST_DEVICE inline double portable_exp(double x) {
  // ln 2, split so that a multiple of the first part is exact.
  constexpr double kLn2Head = 0x1.62e42fee00000p-1;
  constexpr double kLn2Tail = 0x1.a39ef35793c76p-33;
  if (x < -700) return 0;
  const double halvings = floor(x / (kLn2Head + kLn2Tail) + 0.5);
  const double rest = (x - halvings * kLn2Head) - halvings * kLn2Tail;
  double series = 1;
  for (int term = 14; term > 0; --term) series = 1 + series * rest / term;
  return ldexp(series, static_cast<int>(halvings));
}

}  // namespace cytomill
