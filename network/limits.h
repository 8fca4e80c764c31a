#pragma once

// The limits on models. docs/models.md lists them for users.

#include <cstddef>

namespace cytomill::network {

inline constexpr std::size_t kMostModels = 64;
inline constexpr std::size_t kMostFileBytes = 32 << 20;
inline constexpr int kMostNodes = 4096;
inline constexpr std::size_t kMostLayers = 256;
// Counted with every layer's channels padded to whole blocks.
inline constexpr std::size_t kMostWeights = 32 << 20;
// With these two, no sum can leave 32 bits.
inline constexpr int kMostChannels = 1024;
inline constexpr int kMostBias = 1 << 30;
inline constexpr int kMostLevel = 6;
// These three are for each pixel that the network sees.
inline constexpr int kMostReach = 256;
inline constexpr int kMostMultiplyAdds = 4'000'000;
inline constexpr int kMostActivationBytes = 1024;

}  // namespace cytomill::network
