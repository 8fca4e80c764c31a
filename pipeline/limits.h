#pragma once

#include <cstddef>
#include <cstdint>

namespace cytomill {

// Pipelines are checked on gRPC's threads, so these bound the time that a check can take.
inline constexpr std::size_t kMaxPipelineBytes = std::size_t{256} * 1024;
inline constexpr std::size_t kMaxSteps = 256;
inline constexpr std::size_t kMaxParameters = 256;
inline constexpr std::size_t kMaxInputs = 16;
inline constexpr std::size_t kMaxOutputs = 64;
inline constexpr std::size_t kMaxNameLength = 64;
inline constexpr int kMaxParenthesisDepth = 32;
// That measure, filter and paint take. Each needs up to a kilobyte for its sums.
inline constexpr std::size_t kMaxObjects = 4'000'000;
// The numbers and operators in a pipeline's arguments, once its $parameters are filled in.
inline constexpr std::size_t kMaxTerms = kMaxPipelineBytes;

// What a server's flags set.
struct Limits {
  std::size_t steps = kMaxSteps;
  std::size_t outputs = kMaxOutputs;
  std::size_t objects = kMaxObjects;
  int kernel_size = 801;
  std::uint64_t work = 1'000'000'000'000;
};

}  // namespace cytomill
