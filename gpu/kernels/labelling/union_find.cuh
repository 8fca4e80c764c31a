#pragma once

// Lock-free union-find.

#include <cstdint>

namespace cytomill::gpu {

using Node = std::uint32_t;

// A node that is always a root, and is never looked up. Each user gives it a meaning, such as
// "connected to a seed".
inline constexpr Node kSpecialRoot = 0;

// Disjoint sets that many threads join at once. A union keeps the lower root, so each set's root is
// its lowest node, whatever the order in which threads ran.
template <class Parents>
struct DisjointSets {
  Parents parents;  // By node.

  // Other threads change parents meanwhile, but only ever to a node nearer the root, so any value
  // read is a step towards it. Halving the path keeps long chains from costing their length each
  // time.
  [[nodiscard]] __device__ Node root(Node node) const {
    const auto parent_of = [&](Node child) -> volatile Node& {
      return parents[child];
    };
    while (node != kSpecialRoot) {
      const Node parent = parent_of(node);
      if (parent == node || parent == kSpecialRoot) return parent;
      const Node grandparent = parent_of(parent);
      if (grandparent != parent) parent_of(node) = grandparent;
      node = grandparent;
    }
    return kSpecialRoot;
  }

  // A node's root, once no thread unites any more. Many threads look up the same few roots, and
  // this may read them from the cache, which root() must read past.
  [[nodiscard]] __device__ Node final_root(Node node) const {
    constexpr int kShortPath = 6;
    for (int i = 0; i < kShortPath; ++i) {
      const Node parent = parents[node];
      if (parent == node || parent == kSpecialRoot) return parent;
      node = parent;
    }
    return root(node);
  }

  __device__ void unite(Node a, Node b) const {
    for (a = root(a), b = root(b); a != b; a = root(a), b = root(b)) {
      const Node higher = a > b ? a : b;
      if (atomicCAS(&parents[higher], higher, a > b ? b : a) == higher) return;
    }
  }
};

using UnionFind = DisjointSets<Node*>;

}  // namespace cytomill::gpu
