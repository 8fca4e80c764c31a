#include "gpu/runtime/memory_pool.h"

#include <algorithm>
#include <iterator>
#include <limits>
#include <ranges>

namespace cytomill::gpu {
namespace {

// Beside the work on a larger block, a call costs nothing.
constexpr std::size_t kLargestSpare = std::size_t{16} << 20;
constexpr std::size_t kMostSpares = 512;
constexpr std::uint64_t kBudgetOverSpares = 32;

}  // namespace

MemoryPool::MemoryPool(int device_index, std::uint64_t budget_bytes)
    : device_index_(device_index), budget_bytes_(budget_bytes) {
  cudaMemPoolProps properties{};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location = {cudaMemLocationTypeDevice, device_index};
  properties.maxSize = budget_bytes;
  cudaMemPool_t pool = nullptr;
  check(cudaMemPoolCreate(&pool, &properties), "making the GPU memory pool");
  pool_.reset(pool);
  // By default a pool hands its memory back to the driver whenever a stream is waited for.
  std::uint64_t keep = std::numeric_limits<std::uint64_t>::max();
  check(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &keep),
        "making the GPU memory pool");
}

MemoryPool::~MemoryPool() {
  make_current();
  for (const Spare& spare : spares_) cudaFree(spare.memory);
}

void* MemoryPool::allocate(std::size_t bytes, cudaStream_t stream) {
  if (void* spare = take_spare(bytes, stream)) return spare;
  make_current();
  void* memory = nullptr;
  cudaError_t status = cudaMallocFromPoolAsync(&memory, bytes, pool_.get(), stream);
  const std::scoped_lock lock(mutex_);
  if (status == cudaErrorMemoryAllocation && !spares_.empty()) {
    cudaGetLastError();
    shrink_spares_to(0, stream);
    status = cudaMallocFromPoolAsync(&memory, bytes, pool_.get(), stream);
  }
  check(status, "allocating GPU memory");
  count_as_used(bytes);
  return memory;
}

void* MemoryPool::take_spare(std::size_t bytes, cudaStream_t stream) {
  const std::scoped_lock lock(mutex_);
  const auto found = std::ranges::find_if(std::views::reverse(spares_), [&](const Spare& spare) {
    return spare.bytes == bytes && (spare.busy_on == nullptr || spare.busy_on == stream);
  });
  if (found == spares_.rend()) return nullptr;
  void* memory = found->memory;
  spares_.erase(std::next(found).base());
  spare_bytes_ -= bytes;
  count_as_used(bytes);
  return memory;
}

void MemoryPool::release(void* memory, std::size_t bytes, cudaStream_t stream) noexcept {
  const std::scoped_lock lock(mutex_);
  used_bytes_ -= bytes;
  if (bytes > kLargestSpare) {
    make_current();
    cudaFreeAsync(memory, stream);
    return;
  }
  spares_.push_back({memory, bytes, stream});
  spare_bytes_ += bytes;
  shrink_spares_to(budget_bytes_ / kBudgetOverSpares, stream);
}

void MemoryPool::mark_idle(cudaStream_t stream) noexcept {
  const std::scoped_lock lock(mutex_);
  for (Spare& spare : spares_) {
    if (spare.busy_on == stream) spare.busy_on = nullptr;
  }
}

void MemoryPool::add_use_elsewhere(std::size_t bytes) {
  const std::scoped_lock lock(mutex_);
  count_as_used(bytes);
}

void MemoryPool::remove_use_elsewhere(std::size_t bytes) noexcept {
  const std::scoped_lock lock(mutex_);
  used_bytes_ -= bytes;
}

void MemoryPool::shrink_spares_to(std::uint64_t bytes, cudaStream_t stream) {
  for (; spare_bytes_ > bytes || spares_.size() > kMostSpares; spares_.pop_front()) {
    const Spare& oldest = spares_.front();
    make_current();
    cudaFreeAsync(oldest.memory, oldest.busy_on != nullptr ? oldest.busy_on : stream);
    spare_bytes_ -= oldest.bytes;
  }
}

std::uint64_t MemoryPool::reserved_bytes() const {
  // Left at 0 on failure: a report on the server must not fail with its GPU.
  std::uint64_t bytes = 0;
  make_current();
  cudaMemPoolGetAttribute(pool_.get(), cudaMemPoolAttrReservedMemCurrent, &bytes);
  return bytes;
}

std::uint64_t MemoryPool::used_bytes() const {
  const std::scoped_lock lock(mutex_);
  return used_bytes_;
}

void MemoryPool::count_as_used(std::size_t bytes) {
  peak_bytes_ = std::max(used_bytes_ == 0 ? 0 : peak_bytes_, used_bytes_ + bytes);
  used_bytes_ += bytes;
}

std::uint64_t MemoryPool::peak_bytes() const {
  const std::scoped_lock lock(mutex_);
  return peak_bytes_;
}

}  // namespace cytomill::gpu
