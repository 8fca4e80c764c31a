#include "core/app/heap.h"

#include <malloc.h>

#include <algorithm>

#include "core/app/machine.h"

namespace cytomill {

void keep_freed_memory() {
  mallopt(M_MMAP_THRESHOLD, 16 << 20);
  mallopt(M_TRIM_THRESHOLD, 32 << 20);
  mallopt(M_TOP_PAD, 4 << 20);
}

void share_few_heaps() {
  mallopt(M_ARENA_MAX, std::max(8, usable_cores() / 2));
}

void give_back_freed_memory() {
  malloc_trim(0);
}

std::size_t heap_bytes_in_use() {
  const struct mallinfo2 heap = mallinfo2();
  return heap.uordblks + heap.hblkhd;
}

}  // namespace cytomill
