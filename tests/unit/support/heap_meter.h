#pragma once

#include <cstdint>

namespace cytomill::test {

// Watches what all threads take from malloc. A new meter spoils the readings of an older one.
class HeapMeter {
 public:
  // False under a sanitizer, which needs malloc for itself.
  static bool works();

  HeapMeter();

  // The most that was held at one time, above what was held when it started.
  [[nodiscard]] std::uint64_t peak() const;

 private:
  std::int64_t start_;
};

}  // namespace cytomill::test
