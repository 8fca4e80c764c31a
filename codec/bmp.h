#pragma once

// Reading BMP files.

#include <memory_resource>
#include <string_view>

#include "core/image/image.h"
#include "core/image/source.h"

namespace cytomill {

Source inspect_bmp(std::string_view bytes);

// Decodes to u8. Pixels that a run-length file skips get the palette's first colour. `as_labels`
// gives the objects' numbers in place of the palette's colours.
Image decode_bmp(std::string_view bytes, bool as_labels, std::pmr::memory_resource* memory);

}  // namespace cytomill
