#pragma once

#include <cstddef>

namespace cytomill {

// By default, glibc gives a freed image's pages back to the kernel, and the next request faults
// them in again, which costs more than receiving it. A program calls this before it starts any
// thread.
void keep_freed_memory();

// What has been allocated and not freed, without the freed memory that is kept.
std::size_t heap_bytes_in_use();

}  // namespace cytomill
