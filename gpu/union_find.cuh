#pragma once

#include <cstdint>

namespace cytomill::gpu {

using Node = std::uint32_t;

// Always a root, and never looked up. Each user gives it a meaning.
inline constexpr Node kGround = 0;

// Disjoint sets that many threads join at once. A union keeps the lower root, so each set's root is
// its lowest node, whatever the order in which threads ran.
struct UnionFind {
  Node* parents;

  // Other threads change parents meanwhile, but only ever to a node nearer the root, so any value
  // read is a step towards it. Halving the path keeps long chains from costing their length each
  // time.
  [[nodiscard]] __device__ Node root(Node node) const {
    volatile Node* parent_of = parents;
    while (node != kGround) {
      const Node parent = parent_of[node];
      if (parent == node || parent == kGround) return parent;
      const Node grandparent = parent_of[parent];
      if (grandparent != parent) parent_of[node] = grandparent;
      node = grandparent;
    }
    return kGround;
  }

  __device__ void unite(Node a, Node b) const {
    for (a = root(a), b = root(b); a != b; a = root(a), b = root(b)) {
      const Node higher = a > b ? a : b;
      if (atomicCAS(&parents[higher], higher, a > b ? b : a) == higher) return;
    }
  }
};

}  // namespace cytomill::gpu
