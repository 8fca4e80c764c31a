#pragma once

// Tuning of glibc's allocator, for programs that allocate and free images all the time.

#include <cstddef>

namespace cytomill {

// By default, glibc gives a freed image's pages back to the kernel, and the next request faults
// them in again, which costs more than receiving it. A program calls this before it starts any
// thread.
void keep_freed_memory();

// glibc makes up to eight heaps for each core, and each keeps the most that it has ever held, so a
// process with many threads grows for hours. A server calls the first before it starts any thread,
// and the second every few seconds. That takes about 10 ms, and locks one heap at a time.
void share_few_heaps();
void give_back_freed_memory();

// The bytes that are allocated and not freed. Freed memory that is kept for reuse does not count.
std::size_t heap_bytes_in_use();

}  // namespace cytomill
