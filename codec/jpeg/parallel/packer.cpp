#include "codec/jpeg/parallel/packer.h"

#include <algorithm>
#include <cstring>
#include <functional>

#include "codec/jpeg/parallel/pictures.h"
#include "codec/jpeg/scan.h"

namespace cytomill::jpeg {
namespace {

constexpr std::size_t kAlignment = 16;
// Readers load a little past the last piece.
constexpr std::size_t kSpareBytes = sizeof(std::uint32_t) * (BitReader::kWordsAhead + 2);

// The part of a Scan that its header settles.
Scan scan_of(const PlainJpeg& jpeg) {
  const JpegFrame& frame = jpeg.frame;
  Scan scan{};
  scan.width = frame.stored.width;
  scan.height = frame.stored.height;
  scan.channels = frame.stored.channels;
  scan.subsampling = frame.subsampling;
  scan.mcus_across = divide_up(scan.width, 8 * frame.subsampling.x);
  scan.mcus_down = divide_up(scan.height, 8 * frame.subsampling.y);
  scan.interval_mcus = jpeg.restart_interval == 0 ? scan.mcus() : jpeg.restart_interval;
  scan.intervals = count_intervals(scan.mcus(), jpeg.restart_interval);
  return scan;
}

std::size_t most_pieces(const PlainJpeg& jpeg, const Scan& scan) {
  return jpeg.scan_bytes() / kPieceBytes + scan.intervals;
}

// Coefficients are coded along the block's diagonals, up and down in turn.
void lay_out_zigzag(std::uint8_t* places) {
  for (int diagonal = 0; diagonal < 15; ++diagonal) {
    for (int i = std::max(0, diagonal - 7); i <= std::min(diagonal, 7); ++i) {
      const int x = diagonal % 2 == 0 ? i : diagonal - i;
      *places++ = 8 * (diagonal - x) + x;
    }
  }
}

std::optional<Tables> make_tables(const PlainJpeg& jpeg) {
  const JpegTables& stated = jpeg.tables;
  Tables tables{};
  for (int i = 0; i < 2; ++i) {
    const std::optional<CodeLookup> dc = make_lookup(stated.dc[i], CodeKind::kDc);
    const std::optional<CodeLookup> ac = make_lookup(stated.ac[i], CodeKind::kAc);
    if (!dc || !ac) return std::nullopt;
    tables.lookups[i] = *dc;
    tables.lookups[2 + i] = *ac;
  }
  lay_out_zigzag(tables.places);
  const Scan scan = scan_of(jpeg);
  // If all blocks have the same codes, nothing could bring a wrong guess at the block into step.
  tables.period = 1;
  const JpegTables::Channel& first = stated.channels[0];
  for (unsigned block = 0; block < scan.mcu_blocks(); ++block) {
    const JpegTables::Channel& channel = stated.channels[scan.channel_of(block)];
    tables.choices |= (channel.dc | (2 + channel.ac) << 2) << 4 * block;
    if (stated.dc[channel.dc] != stated.dc[first.dc] ||
        stated.ac[channel.ac] != stated.ac[first.ac]) {
      tables.period = scan.mcu_blocks();
    }
    for (unsigned i = 0; i < kCoefficients; ++i)
      tables.steps[scan.channel_of(block)][i] = channel.steps[tables.places[i]];
  }
  return tables;
}

// Gives each of a batch's arrays its place in a block of memory, one after another.
class Placer {
 public:
  explicit Placer(std::byte* block) : block_(block) {}

  template <class Item>
  void operator()(Item*& array, std::size_t count) {
    if (block_ != nullptr) array = reinterpret_cast<Item*>(block_ + bytes_);
    bytes_ += round_up(count * sizeof(Item), kAlignment);
  }

  [[nodiscard]] std::size_t bytes() const { return bytes_; }

 private:
  std::byte* block_;
  std::size_t bytes_ = 0;
};

template <class Item>
Item* writable(const Item* array) {
  return const_cast<Item*>(array);
}

}  // namespace

std::optional<Candidate> Candidate::of(const Source& source) {
  Candidate candidate(source);
  if (source.jpeg_tiles != nullptr) {
    candidate.grid_ = source.jpeg_tiles->grid;
  } else {
    candidate.file_ = as_plain_jpeg(source.bytes);
    if (!candidate.file_) return std::nullopt;
    candidate.file_->rest_of_scan = source.rest;
    candidate.grid_ = {candidate.file_->frame, 1, 1};
  }
  if (candidate.grid_.frame.stored.width < kLeastWidth) return std::nullopt;
  std::uint64_t scratch = 0;
  for (const std::optional<PlainJpeg>& jpeg : candidate.cells()) {
    if (!jpeg) continue;
    const Scan scan = scan_of(*jpeg);
    // A block has at least two bits, and an interval a byte and a marker.
    if (jpeg->scan_bytes() < std::max<std::uint64_t>(scan.blocks() / 4, 3 * scan.intervals))
      return std::nullopt;
    const std::uint64_t pieces = most_pieces(*jpeg, scan);
    candidate.input_bytes_ +=
        sizeof(Tables) + sizeof(Scan) + scan.intervals * sizeof(Interval) + pieces * kPieceBytes;
    scratch += pieces * (2 * sizeof(Phase) + Batch::kRows * sizeof(std::uint32_t)) +
               std::uint64_t{scan.blocks()} * (sizeof(BlockStart) + kCoefficients);
  }
  candidate.working_bytes_ = candidate.input_bytes_ + scratch;
  if (candidate.working_bytes_ > Packer::kMostWorkingBytes) return std::nullopt;
  return candidate;
}

std::span<const std::optional<PlainJpeg>> Candidate::cells() const {
  if (source_->jpeg_tiles != nullptr) return source_->jpeg_tiles->cells;
  return {&file_, 1};
}

void Packer::add(const Candidate& candidate, Rows<std::uint8_t> image) {
  const JpegGrid& grid = candidate.grid_;
  const auto picture = static_cast<std::uint32_t>(pictures_.size());
  pictures_.push_back({.image = image,
                       .channels = grid.frame.stored.channels,
                       .is_rgb = grid.frame.is_rgb,
                       .orientation = candidate.source_->orientation,
                       .columns = grid.columns,
                       .cell_width = grid.frame.stored.width,
                       .cell_height = grid.frame.stored.height,
                       .corner = grid.area.corner(),
                       .first_cell = static_cast<std::uint32_t>(cells_.size()),
                       .first_group = counts_.pixel_groups});
  counts_.pixel_groups += divide_up(threads_across(image.width) * image.height, kGroupThreads);
  counts_.picture_count = picture + 1;
  for (const std::optional<PlainJpeg>& jpeg : candidate.cells()) {
    if (!jpeg) {
      cells_.push_back({nullptr, picture, std::nullopt});
      continue;
    }
    cells_.push_back({&*jpeg, picture, tables_for(*jpeg)});
    const Scan scan = scan_of(*jpeg);
    most_intervals_ += scan.intervals;
    most_pieces_ += most_pieces(*jpeg, scan);
  }
}

// A slide's tiles have the same tables, and so do one camera's files.
std::optional<std::uint32_t> Packer::tables_for(const PlainJpeg& jpeg) {
  if (const PlainJpeg* last = cells_.empty() ? nullptr : cells_.back().jpeg;
      last != nullptr && last->tables == jpeg.tables &&
      last->frame.subsampling == jpeg.frame.subsampling &&
      last->frame.stored.channels == jpeg.frame.stored.channels) {
    return cells_.back().tables;
  }
  const std::optional<Tables> tables = make_tables(jpeg);
  if (!tables) return std::nullopt;
  tables_.push_back(*tables);
  return tables_.size() - 1;
}

// The pieces come last, because only they vary much from their bound.
template <class Visit>
void Packer::visit_input(Batch& batch, const Visit& visit) const {
  visit(batch.tables, tables_.size());
  visit(batch.scans, cells_.size());
  visit(batch.pictures, pictures_.size());
  visit(batch.cells, cells_.size());
  visit(batch.intervals, most_intervals_);
  visit(batch.is_irregular, pictures_.size());
  visit(batch.words, (most_pieces_ * kPieceBytes + kSpareBytes) / sizeof(std::uint32_t));
}

template <class Visit>
void Packer::visit_scratch(Batch& batch, const Visit& visit) const {
  visit(batch.entries, counts_.pieces);
  visit(batch.exits, counts_.pieces);
  visit(batch.sums, std::size_t{Batch::kRows} * counts_.pieces);
  visit(batch.starts, blocks_);
  visit(batch.samples, std::size_t{kCoefficients} * blocks_);
}

std::size_t Packer::most_input_bytes() const {
  Batch batch{};
  Placer placer(nullptr);
  visit_input(batch, std::ref(placer));
  return placer.bytes();
}

std::size_t Packer::scratch_bytes() const {
  Batch batch{};
  Placer placer(nullptr);
  visit_scratch(batch, std::ref(placer));
  return placer.bytes();
}

Batch Packer::place(std::byte* input, std::byte* scratch) const {
  Batch batch = counts_;
  Placer in_input(input);
  visit_input(batch, std::ref(in_input));
  Placer in_scratch(scratch);
  visit_scratch(batch, std::ref(in_scratch));
  return batch;
}

std::size_t Packer::pack(std::byte* input) {
  const Batch batch = place(input, nullptr);
  char* pieces = reinterpret_cast<char*>(writable(batch.words));
  const std::size_t head_bytes = reinterpret_cast<std::byte*>(pieces) - input;
  std::memset(input, 0, head_bytes);
  std::ranges::copy(tables_, writable(batch.tables));
  std::ranges::copy(pictures_, writable(batch.pictures));
  std::uint32_t* next_cell = writable(batch.cells);
  for (const Cell& cell : cells_) {
    std::uint32_t& place = *next_cell++ = Picture::kBlank;
    if (cell.jpeg == nullptr) continue;
    if (const std::optional<Scan> scan = pack_scan(cell, writable(batch.intervals), pieces)) {
      place = counts_.scan_count++;
      writable(batch.scans)[place] = *scan;
    } else {
      batch.is_irregular[cell.picture] = 1;
    }
  }
  const std::size_t piece_bytes = std::size_t{counts_.pieces} * kPieceBytes;
  std::memset(pieces + piece_bytes, 0, kSpareBytes);
  return head_bytes + piece_bytes + kSpareBytes;
}

std::optional<Scan> Packer::pack_scan(const Cell& cell, Interval* intervals, char* pieces) {
  if (!cell.tables) return std::nullopt;
  Scan scan = scan_of(*cell.jpeg);
  scan.picture = cell.picture;
  scan.tables = *cell.tables;
  scan.first_interval = intervals_;
  scan.first_piece = counts_.pieces;
  scan.first_block = blocks_;
  scan.first_piece_group = counts_.piece_groups;
  scan.first_block_group = counts_.block_groups;
  IntervalReader reader(cell.jpeg->scan, scan.intervals, cell.jpeg->rest_of_scan.pieces);
  for (Interval* interval = intervals + intervals_; !reader.is_done(); ++interval) {
    const std::uint32_t first = scan.first_piece + scan.pieces;
    char* data = pieces + std::size_t{first} * kPieceBytes;
    const std::size_t bytes = reader.read(data).value_or(0);
    if (bytes == 0) return std::nullopt;
    std::memset(data + bytes, 0, round_up<std::size_t>(bytes, kPieceBytes) - bytes);
    *interval = {first, static_cast<std::uint32_t>(first * kPieceBits + 8 * bytes)};
    scan.pieces += divide_up<std::size_t>(bytes, kPieceBytes);
  }
  intervals_ += scan.intervals;
  blocks_ += scan.blocks();
  counts_.pieces += scan.pieces;
  counts_.piece_groups += divide_up(scan.pieces, kGroupThreads);
  counts_.block_groups += divide_up(scan.blocks(), kGroupThreads);
  return scan;
}

}  // namespace cytomill::jpeg
