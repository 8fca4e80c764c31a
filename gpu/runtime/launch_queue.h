#pragma once

// CUDA takes its calls one at a time, whatever the thread, so their number limits how many small
// requests can be served. A stream's launches are therefore gathered, and a sequence of kernels
// that has been seen before goes to the GPU in one call, as a CUDA graph.

#include <cstddef>
#include <cstdint>
#include <list>
#include <span>
#include <type_traits>
#include <vector>

#include "gpu/runtime/cuda_handles.h"

namespace cytomill::gpu {

struct LaunchShape {
  unsigned blocks;
  unsigned threads;
  unsigned shared_bytes = 0;
  bool is_cooperative = false;

  bool operator==(const LaunchShape&) const = default;
};

// Kernel launches in order, with copies of their arguments.
class LaunchList {
 public:
  void add(const void* kernel, LaunchShape shape);
  // Adds an argument to the last launch.
  void add_argument(std::span<const std::byte> argument);
  void clear();

  [[nodiscard]] std::size_t size() const { return launches_.size(); }
  [[nodiscard]] bool is_cooperative(std::size_t index) const {
    return launches_[index].shape.is_cooperative;
  }
  [[nodiscard]] bool has_same_kernels(const LaunchList& other) const;
  // Whether a launch has the same shape and arguments in a list with the same kernels. Padding in
  // an argument may make equal ones differ, which costs only time. Do not clear it with
  // __builtin_clear_padding: after an array, GCC 12's clears members instead.
  [[nodiscard]] bool has_same_launch(const LaunchList& other, std::size_t index) const;
  // The result points into this list, and lasts until the next call.
  cudaKernelNodeParams describe(std::size_t index);

 private:
  struct Launch {
    const void* kernel;
    LaunchShape shape;
    std::size_t first_argument;
    std::size_t arguments;
  };

  [[nodiscard]] std::span<const std::byte> bytes_of(std::size_t index) const;

  std::vector<Launch> launches_;
  std::vector<std::size_t> offsets_ = {0};  // Of each argument in `bytes_`, and of their end.
  std::vector<std::byte> bytes_;
  std::vector<void*> addresses_;
};

// For one thread at a time.
class LaunchQueue {
 public:
  explicit LaunchQueue(cudaStream_t stream) : stream_(stream) {}

  template <class... Parameters>
  void add(void (*kernel)(Parameters...), LaunchShape shape,
           std::type_identity_t<Parameters>... arguments) {
    waiting_.add(reinterpret_cast<const void*>(kernel), shape);
    (waiting_.add_argument(std::as_bytes(std::span(&arguments, 1))), ...);
  }

  [[nodiscard]] bool is_empty() const { return waiting_.size() == 0; }
  // Hands the launches to CUDA. They have left the queue even if this throws.
  void flush();
  void drop() noexcept { waiting_.clear(); }

 private:
  // A sequence of kernels, with the arguments that its graph now has. It has no graph until it
  // comes a second time.
  struct Sequence {
    LaunchList launches;
    Owned<cudaGraph_t, cudaGraphDestroy> graph{};
    Owned<cudaGraphExec_t, cudaGraphExecDestroy> executable{};
    std::vector<cudaGraphNode_t> nodes{};
  };

  void launch_waiting();
  void launch_one_by_one();
  void make_graph(Sequence& sequence);
  void update_graph(const Sequence& sequence);
  void update_whole_graph(const Sequence& sequence);

  cudaStream_t stream_;
  LaunchList waiting_;
  std::list<Sequence> sequences_;  // The most recent first.
};

}  // namespace cytomill::gpu
