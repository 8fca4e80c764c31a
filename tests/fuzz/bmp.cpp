#include "tests/fuzz/checks.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  cytomill::fuzz::checked_decode(cytomill::fuzz::as_text(data, size));
  return 0;
}
