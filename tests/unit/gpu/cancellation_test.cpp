// Kernels that may run for long look for a stop while they run.

#include <atomic>
#include <string>
#include <thread>

#include "core/base/error.h"
#include "tests/unit/support/support.h"

namespace cytomill::test {
namespace {

// Only the back end's own watcher asks from another thread, and only during such a kernel's
// request.
class CancelledOnceWatched final : public ExecutionHooks {
 public:
  void check_wanted() override {
    if (std::this_thread::get_id() != runner_) is_cancelled_ = true;
    if (is_cancelled_) throw Error(ErrorCode::kCancelled, "the client has gone");
  }

 private:
  std::thread::id runner_ = std::this_thread::get_id();
  std::atomic<bool> is_cancelled_ = false;
};

// One path that covers half of the image, with a brighter pixel at its start.
Image winding(int side) {
  return draw({Type::kU8, side, side, 1}, [side](int x, int y, int) {
    if (x + y == 0) return 255;
    return y % 2 == 0 || x == (y % 4 == 1 ? side - 1 : 0) ? 100 : 0;
  });
}

class GpuCancellation : public BackendTest {
 protected:
  void SetUp() override { use_backend("gpu"); }
};

TEST_F(GpuCancellation, StopsALargeWatershedAmongItsRaysAndLeavesTheLaneReady) {
  const std::string flood =
      "threshold value=200 | label as spring\nwatershed from=input markers=spring mask=input";
  const auto lane = backend().make_lane();
  const Image large = winding(4000);
  std::vector<Decoded> inputs;
  inputs.emplace_back(large.clone());
  CancelledOnceWatched hooks;
  EXPECT_THROW(execute(plan_for(backend(), flood, large.shape()), std::move(inputs), *lane, hooks),
               Error);
  const Image small = winding(300);
  EXPECT_TRUE(
      identical(run(backend(), *lane, flood, small), run(reference_backend(), flood, small)));
}

}  // namespace
}  // namespace cytomill::test
