// Apart from support.cpp, so that a test program can do without the fast back ends.

#include <cstdlib>

#include "cpu/cpu_backend.h"
#include "tests/unit/support/support.h"

namespace cytomill::test {
namespace {

bool is_set_to(const char* variable, std::string_view value) {
  const char* set = std::getenv(variable);
  return set != nullptr && set == value;
}

}  // namespace

void BackendTest::use_backend(const std::string& name) {
  if (name == "reference") {
    backend_ = &reference_backend();
    return;
  }
  if (name == "cpu") {
    // Even small images are cut into bands, so that every test meets their seams.
    static const std::unique_ptr<Backend> cpu =
        make_cpu_backend({.threads = 3, .least_band_pixels = 1000});
    backend_ = cpu.get();
    return;
  }
  // CUDA shuts down before static objects do, so the back end ends with the tests.
  struct Gpu : ::testing::EmptyTestEventListener {
    GpuStart start = start_gpu_backend({.pinned_bytes = std::uint64_t{64} << 20});
    void OnTestProgramEnd(const ::testing::UnitTest& /*tests*/) override { start.backend.reset(); }
  };
  static Gpu* const gpu = [] {
    auto* listener = new Gpu;
    ::testing::UnitTest::GetInstance()->listeners().Append(listener);
    return listener;
  }();
  backend_ = gpu->start.backend.get();
  ASSERT_EQ(gpu->start.fault, "") << gpu->start.explanation;
  if (backend_ != nullptr) return;
  if (is_set_to("CYTOMILL_REQUIRE_GPU", "1")) FAIL() << gpu->start.explanation;
  GTEST_SKIP() << gpu->start.explanation;
}

}  // namespace cytomill::test
