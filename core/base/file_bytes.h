#pragma once

// Reading and writing at a place in an open file, which several threads may do at once. Both return
// 0 once every byte has moved, and otherwise the errno of the failure.

#include <cstddef>
#include <cstdint>
#include <span>

namespace cytomill {

[[nodiscard]] int read_at(int file, std::uint64_t offset, std::span<std::byte> bytes);
[[nodiscard]] int write_at(int file, std::uint64_t offset, std::span<const std::byte> bytes);

}  // namespace cytomill
