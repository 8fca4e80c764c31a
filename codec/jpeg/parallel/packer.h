#pragma once

// Lays JPEG files and slide tiles out as a Batch. This is all that the host does to decode them.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "codec/jpeg/parallel/batch.h"
#include "codec/jpeg/tiles.h"
#include "core/image/source.h"

namespace cytomill::jpeg {

// A source whose header is plain, and whose scans are yet to be judged.
class Candidate {
 public:
  // Nothing if the source is of another kind, or too large for a batch. It must outlive the result.
  static std::optional<Candidate> of(const Source& source);

  // The most that it adds to a batch's input, and to its input and scratch together.
  [[nodiscard]] std::uint64_t input_bytes() const { return input_bytes_; }
  [[nodiscard]] std::uint64_t working_bytes() const { return working_bytes_; }

 private:
  friend class Packer;

  explicit Candidate(const Source& source) : source_(&source) {}
  [[nodiscard]] std::span<const std::optional<PlainJpeg>> cells() const;

  const Source* source_;
  JpegGrid grid_;
  std::optional<PlainJpeg> file_;
  std::uint64_t input_bytes_ = 0;
  std::uint64_t working_bytes_ = 0;
};

// Add the pictures, call pack() once, and then place().
class Packer {
 public:
  // The most working memory of one batch. It keeps the numbers of its bits and blocks within 32
  // bits.
  static constexpr std::uint64_t kMostWorkingBytes = std::uint64_t{500} << 20;

  // `image` is where its pixels will go, in the memory of whatever decodes the batch. The candidate
  // must last until pack() has returned.
  void add(const Candidate& candidate, Rows<std::uint8_t> image);

  [[nodiscard]] std::size_t most_input_bytes() const;
  // Fills `input`, which must have that much room, and returns how much of it is used.
  std::size_t pack(std::byte* input);
  [[nodiscard]] std::size_t scratch_bytes() const;
  // The batch, for its input or a copy of that, and its scratch. Both must be aligned to 16 bytes.
  [[nodiscard]] Batch place(std::byte* input, std::byte* scratch) const;

 private:
  // The header of a scan that is yet to be packed.
  struct Cell {
    const PlainJpeg* jpeg;
    std::uint32_t picture;
    std::optional<std::uint32_t> tables;  // Nothing if they are not valid.
  };

  std::optional<std::uint32_t> tables_for(const PlainJpeg& jpeg);
  std::optional<Scan> pack_scan(const Cell& cell, Interval* intervals, char* pieces);
  template <class Visit>
  void visit_input(Batch& batch, const Visit& visit) const;
  template <class Visit>
  void visit_scratch(Batch& batch, const Visit& visit) const;

  Batch counts_{};
  std::vector<Picture> pictures_;
  std::vector<Cell> cells_;
  std::vector<Tables> tables_;
  std::size_t most_intervals_ = 0;
  std::size_t most_pieces_ = 0;
  std::uint32_t intervals_ = 0;
  std::uint32_t blocks_ = 0;
};

}  // namespace cytomill::jpeg
