#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "core/base/error.h"
#include "gpu/runtime/cuda_handles.h"

namespace cytomill::gpu {
namespace {

ErrorCode code_for(int status) {
  try {
    check(static_cast<cudaError_t>(status), "testing");
  } catch (const Error& error) {
    return error.code();
  }
  throw std::logic_error("it passed");
}

TEST(CudaErrors, OnlyThoseThatPoisonTheContextLoseTheDevice) {
  for (const int status : {700, 702, 710, 714, 715, 716, 717, 718, 719}) {
    EXPECT_EQ(code_for(status), ErrorCode::kDeviceLost) << status;
  }
  EXPECT_EQ(code_for(cudaErrorMemoryAllocation), ErrorCode::kOutOfMemory);
  EXPECT_EQ(code_for(cudaErrorLaunchOutOfResources), ErrorCode::kInternal);
}

TEST(CudaErrors, AGpuWithNoMemoryPoolsIsRefusedWithAdvice) {
  cudaDeviceProp properties{};
  EXPECT_THAT([&] { require_memory_pools(properties); },
              ::testing::ThrowsMessage<Error>(::testing::HasSubstr("time-sliced vGPU")));
  properties.memoryPoolsSupported = 1;
  EXPECT_NO_THROW(require_memory_pools(properties));
}

}  // namespace
}  // namespace cytomill::gpu
