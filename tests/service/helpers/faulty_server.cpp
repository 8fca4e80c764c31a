// The real server, on two pretend GPUs that fail or stall for images of certain widths.
// test_faults.py names the same widths.

#include <chrono>
#include <thread>

#include "server/serve.h"
#include "tests/unit/support/hooked_backend.h"

namespace cytomill::test {
namespace {

using Action = HookedBackend::Action;

void inject_fault(Action action, int width) {
  if (width == 101 && action == Action::kAllocate) {
    throw Error(ErrorCode::kOutOfMemory, "injected: out of memory");
  }
  if (width == 102 && action == Action::kDecode)
    throw Error(ErrorCode::kInternal, "injected: decode");
  if (width == 103 && action == Action::kLaunch)
    throw Error(ErrorCode::kInternal, "injected: launch");
  if (width == 104 && action == Action::kWait)
    throw Error(ErrorCode::kDeviceLost, "injected: poison");
  if (width == 105 && action == Action::kLaunch)
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
}

std::vector<GpuStart> start_hooked_gpus(const GpuOptions& /*options*/,
                                        std::span<const int> chosen) {
  std::vector<int> devices(chosen.begin(), chosen.end());
  if (devices.empty()) devices = {0, 1};
  std::vector<GpuStart> starts;
  starts.reserve(devices.size());
  for (const int device : devices) {
    starts.push_back({device < 2 ? std::make_unique<HookedBackend>(inject_fault, device) : nullptr,
                      "pretend GPU " + std::to_string(device)});
  }
  return starts;
}

}  // namespace
}  // namespace cytomill::test

int main(int argc, char** argv) {
  return cytomill::run_server(argc, argv, cytomill::test::start_hooked_gpus);
}
