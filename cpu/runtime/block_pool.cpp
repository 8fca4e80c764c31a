#include "cpu/runtime/block_pool.h"

#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <memory>
#include <new>

#include "core/image/shape.h"

namespace cytomill::cpu {
namespace {

// The heap reuses smaller blocks well enough.
constexpr std::size_t kLeastPooled = std::size_t{64} << 10;

// Eight sizes to each doubling, so that images of nearly one size share blocks.
std::size_t block_size(std::size_t bytes) {
  return bytes < kLeastPooled ? bytes : round_up(bytes, std::bit_floor(bytes) / 8);
}

// Large pages mean fewer faults, and fewer misses in the address cache. The kernel may decline.
void* with_large_pages(void* block, std::size_t size) {
  constexpr std::size_t kLargePage = std::size_t{2} << 20;
  void* start = block;
  if (std::align(kLargePage, kLargePage, start, size) != nullptr) {
    madvise(start, size / kLargePage * kLargePage, MADV_HUGEPAGE);
  }
  return block;
}

void free_block(void* address) {
  ::operator delete(address, std::align_val_t{BlockPool::kAlignment});
}

}  // namespace

BlockPool::~BlockPool() {
  for (const Block& block : spares_) free_block(block.address);
}

std::size_t BlockPool::spare_bytes() const {
  const std::scoped_lock lock(mutex_);
  return spare_bytes_;
}

void* BlockPool::do_allocate(std::size_t bytes, std::size_t alignment) {
  if (alignment > kAlignment) throw std::bad_alloc();
  const std::size_t size = block_size(bytes);
  if (size >= kLeastPooled) {
    const std::scoped_lock lock(mutex_);
    const auto spare = std::ranges::find(spares_, size, &Block::size);
    if (spare != spares_.end()) {
      void* address = spare->address;
      spares_.erase(spare);
      spare_bytes_ -= size;
      return address;
    }
  }
  if (void* address = ::operator new(size, std::align_val_t{kAlignment}, std::nothrow)) {
    return with_large_pages(address, size);
  }
  shrink_to(0);
  return ::operator new(size, std::align_val_t{kAlignment});
}

void BlockPool::do_deallocate(void* address, std::size_t bytes, std::size_t /*alignment*/) {
  const std::size_t size = block_size(bytes);
  if (size < kLeastPooled || size > most_spare_bytes_) {
    free_block(address);
    return;
  }
  try {
    const std::scoped_lock lock(mutex_);
    spares_.push_front({address, size});
    spare_bytes_ += size;
  } catch (const std::bad_alloc&) {
    // Destructors call this, so it must not throw.
    free_block(address);
  }
  shrink_to(most_spare_bytes_);
}

void BlockPool::shrink_to(std::size_t bytes) {
  for (;;) {
    std::unique_lock lock(mutex_);
    if (spare_bytes_ <= bytes) return;
    const Block oldest = spares_.back();
    spares_.pop_back();
    spare_bytes_ -= oldest.size;
    // Unmapping is slow.
    lock.unlock();
    free_block(oldest.address);
  }
}

}  // namespace cytomill::cpu
