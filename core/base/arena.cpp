#include "core/base/arena.h"

#include <algorithm>
#include <functional>
#include <iterator>

#include "core/image/shape.h"

namespace cytomill {
namespace {

std::size_t piece_size(std::size_t bytes) {
  return round_up(std::max<std::size_t>(bytes, 1), Arena::kGranule);
}

}  // namespace

Arena::Arena(std::span<std::byte> block) : block_(block), gaps_{{block.data(), block.size()}} {}

bool Arena::holds(const void* address) const {
  const auto* byte = static_cast<const std::byte*>(address);
  const std::less<> before;
  return !before(byte, block_.data()) && before(byte, block_.data() + block_.size());
}

void* Arena::try_allocate(std::size_t bytes) {
  const std::size_t size = piece_size(bytes);
  const std::scoped_lock lock(mutex_);
  const auto gap = std::ranges::find_if(gaps_, [&](const auto& g) { return g.second >= size; });
  if (gap == gaps_.end()) return nullptr;
  std::byte* piece = gap->first;
  if (gap->second > size) gaps_.emplace(piece + size, gap->second - size);
  gaps_.erase(gap);
  return piece;
}

void* Arena::do_allocate(std::size_t bytes, std::size_t alignment) {
  void* piece = alignment <= kGranule ? try_allocate(bytes) : nullptr;
  return piece != nullptr ? piece : std::pmr::new_delete_resource()->allocate(bytes, alignment);
}

void Arena::do_deallocate(void* address, std::size_t bytes, std::size_t alignment) {
  if (!holds(address)) {
    std::pmr::new_delete_resource()->deallocate(address, bytes, alignment);
    return;
  }
  const std::scoped_lock lock(mutex_);
  const auto join_next = [this](auto gap) {
    const auto next = std::next(gap);
    if (next == gaps_.end() || gap->first + gap->second != next->first) return;
    gap->second += next->second;
    gaps_.erase(next);
  };
  const auto gap = gaps_.emplace(static_cast<std::byte*>(address), piece_size(bytes)).first;
  join_next(gap);
  if (gap != gaps_.begin()) join_next(std::prev(gap));
}

}  // namespace cytomill
