#include "gpu/runtime/launch_queue.h"

#include <algorithm>
#include <cstring>
#include <utility>

namespace cytomill::gpu {
namespace {

// A graph gains nothing on fewer launches, and more come only from large images, beside whose work
// a call costs nothing.
constexpr std::size_t kLeastGraphLaunches = 3;
constexpr std::size_t kMostGraphLaunches = 512;
constexpr std::size_t kMostSequences = 32;

constexpr const char* kLaunching = "launching a kernel";

void make_cooperative(cudaGraphNode_t node) {
  const cudaLaunchAttributeValue cooperative{.cooperative = 1};
  check(cudaGraphKernelNodeSetAttribute(node, cudaLaunchAttributeCooperative, &cooperative),
        kLaunching);
}

}  // namespace

void LaunchList::add(const void* kernel, LaunchShape shape) {
  launches_.push_back({kernel, shape, offsets_.size() - 1, 0});
}

// CUDA copies arguments as bytes, so they need no alignment here.
void LaunchList::add_argument(std::span<const std::byte> argument) {
  bytes_.insert(bytes_.end(), argument.begin(), argument.end());
  offsets_.push_back(bytes_.size());
  ++launches_.back().arguments;
}

void LaunchList::clear() {
  launches_.clear();
  offsets_.resize(1);
  bytes_.clear();
}

bool LaunchList::has_same_kernels(const LaunchList& other) const {
  return std::ranges::equal(launches_, other.launches_, {}, &Launch::kernel, &Launch::kernel);
}

bool LaunchList::has_same_launch(const LaunchList& other, std::size_t index) const {
  const std::span<const std::byte> bytes = bytes_of(index);
  return launches_[index].shape == other.launches_[index].shape &&
         std::memcmp(bytes.data(), other.bytes_of(index).data(), bytes.size()) == 0;
}

std::span<const std::byte> LaunchList::bytes_of(std::size_t index) const {
  const Launch& launch = launches_[index];
  return {bytes_.data() + offsets_[launch.first_argument],
          bytes_.data() + offsets_[launch.first_argument + launch.arguments]};
}

cudaKernelNodeParams LaunchList::describe(std::size_t index) {
  const Launch& launch = launches_[index];
  addresses_.clear();
  for (std::size_t i = 0; i < launch.arguments; ++i)
    addresses_.push_back(&bytes_[offsets_[launch.first_argument + i]]);
  return {const_cast<void*>(launch.kernel), launch.shape.blocks, launch.shape.threads,
          launch.shape.shared_bytes,        addresses_.data(),   nullptr};
}

void LaunchQueue::flush() {
  try {
    launch_waiting();
  } catch (...) {
    // A graph may have been left half changed.
    sequences_.clear();
    waiting_.clear();
    throw;
  }
  waiting_.clear();
}

void LaunchQueue::launch_waiting() {
  if (waiting_.size() < kLeastGraphLaunches || waiting_.size() > kMostGraphLaunches) {
    launch_one_by_one();
    return;
  }
  const auto known = std::ranges::find_if(
      sequences_, [&](const Sequence& each) { return each.launches.has_same_kernels(waiting_); });
  if (known == sequences_.end()) {
    if (sequences_.size() == kMostSequences) sequences_.pop_back();
    sequences_.push_front({waiting_});
    launch_one_by_one();
    return;
  }
  sequences_.splice(sequences_.begin(), sequences_, known);
  if (known->executable) {
    update_graph(*known);
  } else {
    make_graph(*known);
  }
  std::swap(known->launches, waiting_);
  check(cudaGraphLaunch(known->executable.get(), stream_), kLaunching);
}

void LaunchQueue::launch_one_by_one() {
  for (std::size_t i = 0; i < waiting_.size(); ++i) {
    const cudaKernelNodeParams launch = waiting_.describe(i);
    check(waiting_.is_cooperative(i)
              ? cudaLaunchCooperativeKernel(launch.func, launch.gridDim, launch.blockDim,
                                            launch.kernelParams, launch.sharedMemBytes, stream_)
              : cudaLaunchKernel(launch.func, launch.gridDim, launch.blockDim, launch.kernelParams,
                                 launch.sharedMemBytes, stream_),
          kLaunching);
  }
}

void LaunchQueue::make_graph(Sequence& sequence) {
  cudaGraph_t graph = nullptr;
  check(cudaGraphCreate(&graph, 0), kLaunching);
  sequence.graph.reset(graph);
  sequence.nodes.resize(waiting_.size());
  for (std::size_t i = 0; i < waiting_.size(); ++i) {
    const cudaKernelNodeParams launch = waiting_.describe(i);
    cudaGraphNode_t& node = sequence.nodes[i];
    check(cudaGraphAddKernelNode(&node, graph, i > 0 ? &node - 1 : nullptr, i > 0 ? 1 : 0, &launch),
          kLaunching);
    if (waiting_.is_cooperative(i)) make_cooperative(node);
  }
  cudaGraphExec_t executable = nullptr;
  check(cudaGraphInstantiate(&executable, graph), kLaunching);
  sequence.executable.reset(executable);
}

// A lane's workspace gives like requests the same addresses, so few launches differ: those that
// read the input or write an output, and those that depend on a count of objects.
void LaunchQueue::update_graph(const Sequence& sequence) {
  for (std::size_t i = 0; i < waiting_.size(); ++i) {
    if (waiting_.has_same_launch(sequence.launches, i)) continue;
    if (waiting_.is_cooperative(i)) {
      update_whole_graph(sequence);
      return;
    }
    const cudaKernelNodeParams launch = waiting_.describe(i);
    check(cudaGraphExecKernelNodeSetParams(sequence.executable.get(), sequence.nodes[i], &launch),
          kLaunching);
  }
}

// This is slower, but only this way does CUDA promise that a launch stays cooperative.
void LaunchQueue::update_whole_graph(const Sequence& sequence) {
  for (std::size_t i = 0; i < waiting_.size(); ++i) {
    const cudaKernelNodeParams launch = waiting_.describe(i);
    check(cudaGraphKernelNodeSetParams(sequence.nodes[i], &launch), kLaunching);
    if (waiting_.is_cooperative(i)) make_cooperative(sequence.nodes[i]);
  }
  cudaGraphExecUpdateResultInfo outcome{};
  check(cudaGraphExecUpdate(sequence.executable.get(), sequence.graph.get(), &outcome), kLaunching);
}

}  // namespace cytomill::gpu
