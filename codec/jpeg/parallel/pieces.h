#pragma once

// Finds where each block of a scan starts, with a thread for each piece.
//
// Nothing marks where a piece's first code starts, so each piece is first skimmed from a guess.
// Huffman codes that are read from a wrong place soon fall into step by themselves, so most pieces
// still end right. Pieces are skimmed again until each starts where the one before it ended. The
// method is Weissenberger and Schmidt's, "Accelerating JPEG Decompression on GPUs", 2021.

#include <cstdint>

#include "codec/jpeg/parallel/batch.h"
#include "core/math/pixel.h"

namespace cytomill::jpeg {

// How often each group settles its pieces. From the second time, it starts from where the group
// before it ended. A scan that stays out of step for longer than that is irregular.
inline constexpr int kSettlings = 3;

class Piece {
 public:
  CYTOMILL_HOST_DEVICE Piece(const Batch& batch, const Scan& scan, std::uint32_t number)
      : batch_(batch),
        scan_(scan),
        number_(number),
        place_(owner_of(number, batch.intervals + scan.first_interval, scan.intervals,
                        &Interval::first_piece)),
        interval_(batch.intervals[scan.first_interval + place_]),
        end_(lesser(interval_.end, start() + kPieceBits)) {}

  // Such a piece starts in the phase 0, which is also the first guess for the others.
  [[nodiscard]] CYTOMILL_HOST_DEVICE bool starts_interval() const {
    return number_ == interval_.first_piece;
  }

  // Passes the codes that start in the piece, valid or not. It records the phases, and the count of
  // blocks, and returns the exit.
  // NOLINTNEXTLINE(modernize-use-nodiscard): what it records may be all that is wanted.
  CYTOMILL_HOST_DEVICE Phase skim(const Tables& tables, Phase entry) const {
    BitReader reader(batch_.words, start() + entry.bit());
    unsigned block = entry.block();
    unsigned coefficient = entry.coefficient();
    std::uint32_t blocks = 0;
    while (reader.position() < end_) {
      const Code code = tables.lookup(block, coefficient).find(reader.window());
      reader.skip(code.bits());
      coefficient += code.advance();
      if (coefficient < kCoefficients) continue;
      coefficient = 0;
      block = block + 1 == tables.period ? 0 : block + 1;
      ++blocks;
    }
    const Phase exit = Phase::of(reader.position() - end_, block, coefficient);
    batch_.entries[number_] = entry;
    batch_.exits[number_] = exit;
    batch_.row(Batch::kBlocksRow)[number_] = blocks;
    return exit;
  }

  // Reads the piece once more, checks every code, and records the starts of its blocks and the sums
  // of its DC differences. The counts of blocks must have been summed. False if it is irregular.
  [[nodiscard]] CYTOMILL_HOST_DEVICE bool index(const Tables& tables) const {
    const Phase entry = batch_.entries[number_];
    if (!starts_interval() && entry.packed != batch_.exits[number_ - 1].packed) return false;
    const std::uint32_t* blocks_before = batch_.row(Batch::kBlocksRow);
    const unsigned mcu_blocks = scan_.mcu_blocks();
    const std::uint32_t first_mcu = place_ * scan_.interval_mcus;
    const std::uint32_t wanted = lesser(scan_.interval_mcus, scan_.mcus() - first_mcu) * mcu_blocks;
    BlockStart* starts = batch_.starts + scan_.first_block + first_mcu * mcu_blocks;
    std::uint32_t done = blocks_before[number_] - blocks_before[interval_.first_piece];
    unsigned block = done % mcu_blocks;
    unsigned coefficient = entry.coefficient();
    DcSums dc;
    BitReader reader(batch_.words, start() + entry.bit());
    while (reader.position() < end_ && done < wanted) {
      const std::uint32_t window = reader.window();
      const Code code = tables.lookup(block, coefficient).find(window);
      if (coefficient == 0)
        starts[done] = {reader.position(), dc.add(scan_.channel_of(block), code.value(window))};
      reader.skip(code.bits());
      coefficient += code.advance();
      if (coefficient < kCoefficients) continue;
      if (coefficient > kCoefficients && code.advance() != Code::kEndOfBlock) return false;
      coefficient = 0;
      block = block + 1 == mcu_blocks ? 0 : block + 1;
      ++done;
    }
    for (unsigned i = 0; i < 3; ++i) batch_.row(Batch::kFirstDcRow + i)[number_] = dc.sums[i];
    if (done < wanted) return end_ < interval_.end;
    // The interval's last block must end inside its last byte.
    return done == wanted && interval_.end - reader.position() < 8;
  }

 private:
  struct DcSums {
    // Returns the channel's new sum. No index is a variable, so the sums can stay in registers.
    CYTOMILL_HOST_DEVICE int add(unsigned channel, int difference) {
      int sum = 0;
      for (unsigned i = 0; i < 3; ++i) {
        if (i == channel) sum = sums[i] += difference;
      }
      return sum;
    }

    int sums[3] = {};
  };

  [[nodiscard]] CYTOMILL_HOST_DEVICE std::uint32_t start() const { return number_ * kPieceBits; }

  const Batch& batch_;
  const Scan& scan_;
  std::uint32_t number_;
  std::uint32_t place_;  // Of its interval, among the scan's.
  Interval interval_;
  std::uint32_t end_;
};

}  // namespace cytomill::jpeg
