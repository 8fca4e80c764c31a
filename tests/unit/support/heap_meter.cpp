#include "tests/unit/support/heap_meter.h"

#include <malloc.h>

#include <atomic>
#include <cerrno>
#include <cstddef>

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define CYTOMILL_SANITIZED
#elif defined(__has_feature)
#if __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)
#define CYTOMILL_SANITIZED
#endif
#endif

namespace {

std::atomic<std::int64_t> held;
std::atomic<std::int64_t> most_held;

}  // namespace

#ifndef CYTOMILL_SANITIZED

namespace {

void* counted(void* block) {
  const std::int64_t now = held += static_cast<std::int64_t>(malloc_usable_size(block));
  for (std::int64_t most = most_held; most < now && !most_held.compare_exchange_weak(most, now);) {
  }
  return block;
}

}  // namespace

// NOLINTBEGIN: the names are glibc's.
extern "C" {

void* __libc_malloc(std::size_t);
void* __libc_calloc(std::size_t, std::size_t);
void* __libc_realloc(void*, std::size_t);
void* __libc_memalign(std::size_t, std::size_t);
void __libc_free(void*);

void* malloc(std::size_t size) noexcept {
  return counted(__libc_malloc(size));
}

void* calloc(std::size_t count, std::size_t size) noexcept {
  return counted(__libc_calloc(count, size));
}

void* realloc(void* block, std::size_t size) noexcept {
  held -= static_cast<std::int64_t>(malloc_usable_size(block));
  return counted(__libc_realloc(block, size));
}

void* memalign(std::size_t alignment, std::size_t size) noexcept {
  return counted(__libc_memalign(alignment, size));
}

void* aligned_alloc(std::size_t alignment, std::size_t size) noexcept {
  return memalign(alignment, size);
}

int posix_memalign(void** block, std::size_t alignment, std::size_t size) noexcept {
  *block = memalign(alignment, size);
  return *block != nullptr ? 0 : ENOMEM;
}

void free(void* block) noexcept {
  held -= static_cast<std::int64_t>(malloc_usable_size(block));
  __libc_free(block);
}
}
// NOLINTEND

#endif

namespace cytomill::test {

bool HeapMeter::works() {
#ifdef CYTOMILL_SANITIZED
  return false;
#else
  return true;
#endif
}

HeapMeter::HeapMeter() : start_(held) {
  most_held = start_;
}

std::uint64_t HeapMeter::peak() const {
  return most_held - start_;
}

}  // namespace cytomill::test
