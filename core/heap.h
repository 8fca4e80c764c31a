#pragma once

namespace cytomill {

// By default, glibc gives a freed image's pages back to the kernel, and the next request faults
// them in again, which costs more than receiving it. A program calls this before it starts any
// thread.
void keep_freed_memory();

}  // namespace cytomill
