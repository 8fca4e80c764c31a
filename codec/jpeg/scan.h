#pragma once

// Finds damage in a baseline JPEG scan, by following its Huffman codes without computing pixels.
// Hardware decoders report success on a damaged scan, so they get only those that pass here.

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace cytomill {

// A Huffman table as a file states it.
struct HuffmanTable {
  std::span<const std::uint8_t, 16> counts;  // How many codes have 1 to 16 bits.
  std::span<const std::uint8_t, 256> symbols;
};

struct ScanComponent {
  HuffmanTable dc;
  HuffmanTable ac;
  int blocks;   // In each MCU. An MCU may have 6 in all.
  int dc_step;  // The quantisation step of a block's first coefficient.
};

struct ScanLayout {
  std::vector<ScanComponent> components;
  std::size_t mcus;
  std::size_t restart_interval;  // In MCUs; 0 if there are no restart markers.
};

// The length of the scan that `bytes` starts with, up to and including the end marker. 0 unless the
// markers in it are exactly the restart markers that `layout` calls for.
std::size_t length_of_scan(std::string_view bytes, const ScanLayout& layout);

// Whether every table and code is valid, each restart interval holds exactly its blocks, and each
// block's mean is one that 8-bit pixels can have. `scan` is as length_of_scan() measured it.
bool is_sound_scan(std::string_view scan, const ScanLayout& layout);

}  // namespace cytomill
