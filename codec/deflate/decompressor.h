#pragma once

#include <libdeflate.h>

#include <memory>
#include <new>

namespace cytomill {

using Decompressor = std::unique_ptr<libdeflate_decompressor, void (*)(libdeflate_decompressor*)>;

inline Decompressor make_decompressor() {
  Decompressor made(libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  if (!made) throw std::bad_alloc();
  return made;
}

}  // namespace cytomill
