#pragma once

// Decodes a scan's blocks into its planes, with a thread for each block. Threads take the blocks in
// the planes' raster order, so that neighbours have about as many codes, and write side by side.

#include <cstdint>

#include "codec/jpeg/parallel/batch.h"
#include "codec/jpeg/parallel/inverse_dct.h"
#include "core/math/pixel.h"

namespace cytomill::jpeg {

// Eight samples that move in one aligned load or store.
struct alignas(8) EightSamples {
  std::uint8_t samples[8];
};

// The scan's pieces must all have been indexed and found regular, and their DC differences summed.
class Block {
 public:
  CYTOMILL_HOST_DEVICE Block(const Batch& batch, const Scan& scan, std::uint32_t number)
      : batch_(batch), scan_(scan) {
    channel_ = scan.channel_of(number / scan.mcus());
    const unsigned across = channel_ == 0 ? scan.subsampling.x : 1;
    const unsigned down = channel_ == 0 ? scan.subsampling.y : 1;
    const std::uint32_t in_plane = number - scan.blocks_before(channel_);
    column_ = in_plane % (scan.mcus_across * across);
    row_ = in_plane / (scan.mcus_across * across);
    mcu_ = row_ / down * scan.mcus_across + column_ / across;
    in_mcu_ =
        channel_ == 0 ? row_ % down * across + column_ % across : scan.luma_blocks() + channel_ - 1;
  }

  // `room` is for the block's coefficients, kStride apart. False if they are beyond what real
  // pixels give.
  template <int kStride>
  CYTOMILL_HOST_DEVICE bool decode(const Tables& tables, std::int16_t* room) const {
    CYTOMILL_UNROLL
    for (unsigned i = 0; i < kCoefficients; ++i) room[i * kStride] = 0;
    if (read_coefficients<kStride>(tables, room) > kMostEnergy) return false;
    int block[kCoefficients];
    CYTOMILL_UNROLL
    for (unsigned i = 0; i < kCoefficients; ++i) block[i] = room[i * kStride];
    inverse_dct(block);
    return store(block);
  }

 private:
  // Returns the sum of their squares.
  template <int kStride>
  CYTOMILL_HOST_DEVICE int read_coefficients(const Tables& tables, std::int16_t* room) const {
    // One coefficient of this size is already past kMostEnergy.
    constexpr int kLimit = 2048;
    int energy = 0;
    const auto put = [&](unsigned coefficient, int value) {
      const int scaled =
          lesser(greater(value * tables.steps[channel_][coefficient], -kLimit), kLimit);
      room[tables.places[coefficient] * kStride] = static_cast<std::int16_t>(scaled);
      energy += scaled * scaled;
    };
    const BlockStart start = batch_.starts[scan_.first_block + mcu_ * scan_.mcu_blocks() + in_mcu_];
    put(0, lesser(greater(dc_of(start), -kLimit), kLimit));
    BitReader reader(batch_.words, start.position);
    reader.skip(tables.lookup(in_mcu_, 0).find(reader.window()).bits());
    const CodeLookup& lookup = tables.lookup(in_mcu_, 1);
    for (unsigned done = 1; done < kCoefficients;) {
      const std::uint32_t window = reader.window();
      const Code code = lookup.find(window);
      reader.skip(code.bits());
      done += code.advance();
      if (done <= kCoefficients) put(done - 1, code.value(window));
    }
    return energy;
  }

  [[nodiscard]] CYTOMILL_HOST_DEVICE int dc_of(const BlockStart& start) const {
    const Interval& interval = batch_.intervals[scan_.first_interval + mcu_ / scan_.interval_mcus];
    const std::uint32_t* before = batch_.row(Batch::kFirstDcRow + channel_);
    return static_cast<int>(before[start.position / kPieceBits] - before[interval.first_piece] +
                            start.dc);
  }

  [[nodiscard]] CYTOMILL_HOST_DEVICE bool store(const int (&block)[kCoefficients]) const {
    const Rows<std::uint8_t> plane = batch_.plane(scan_, channel_);
    int least = 0;
    int most = 0;
    CYTOMILL_UNROLL
    for (int y = 0; y < 8; ++y) {
      EightSamples line{};
      CYTOMILL_UNROLL
      for (int x = 0; x < 8; ++x) {
        const int sample = block[8 * y + x];
        least = lesser(least, sample);
        most = greater(most, sample);
        line.samples[x] = static_cast<std::uint8_t>(replicate(sample + 128, 256));
      }
      reinterpret_cast<EightSamples*>(plane[static_cast<int>(8 * row_) + y])[column_] = line;
    }
    return least >= -kFarthestSample && most <= kFarthestSample;
  }

  const Batch& batch_;
  const Scan& scan_;
  unsigned channel_;
  std::uint32_t column_;  // In its plane, in blocks.
  std::uint32_t row_;
  std::uint32_t mcu_;
  unsigned in_mcu_;
};

}  // namespace cytomill::jpeg
