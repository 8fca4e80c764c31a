#include "core/base/arena.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <set>

namespace cytomill {
namespace {

TEST(Arena, OverflowsToTheHeapAndJoinsItsGapsInAnyOrder) {
  constexpr std::size_t kPieces = 4;
  alignas(Arena::kGranule) std::array<std::byte, kPieces * Arena::kGranule> block{};
  Arena arena(block);
  std::array<std::size_t, kPieces> order = {0, 1, 2, 3};
  do {
    std::array<void*, kPieces> pieces{};
    for (void*& piece : pieces) piece = arena.allocate(100);
    EXPECT_EQ(std::set(pieces.begin(), pieces.end()).size(), kPieces);
    EXPECT_TRUE(std::ranges::all_of(pieces, [&](void* piece) { return arena.holds(piece); }));

    void* overflow = arena.allocate(1);
    EXPECT_FALSE(arena.holds(overflow));
    arena.deallocate(overflow, 1);

    for (const std::size_t i : order) arena.deallocate(pieces.at(i), 100);
    void* whole = arena.allocate(block.size());
    EXPECT_EQ(whole, block.data());
    arena.deallocate(whole, block.size());
  } while (std::ranges::next_permutation(order).found);
}

}  // namespace
}  // namespace cytomill
