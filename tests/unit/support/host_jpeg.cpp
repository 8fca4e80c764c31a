#include "tests/unit/support/host_jpeg.h"

#include <algorithm>
#include <array>
#include <deque>
#include <memory>
#include <numeric>
#include <utility>

#include "codec/jpeg/parallel/blocks.h"
#include "codec/jpeg/parallel/packer.h"
#include "codec/jpeg/parallel/pictures.h"
#include "codec/jpeg/parallel/pieces.h"

namespace cytomill::test {
namespace {

using jpeg::Batch;
using jpeg::kGroupThreads;
using jpeg::Phase;
using jpeg::Piece;
using jpeg::Scan;

// Each scratch array has its own allocation, so that ASan sees a step past its end.
class HostBatch {
 public:
  explicit HostBatch(jpeg::Packer& packer) : input_(packer.most_input_bytes()) {
    input_.resize(packer.pack(input_.data()));
    input_.shrink_to_fit();
    batch_ = packer.place(input_.data(), nullptr);
    std::size_t blocks = 0;
    for (const Scan& scan : scans()) blocks += scan.blocks();
    allocate(batch_.entries, batch_.pieces);
    allocate(batch_.exits, batch_.pieces);
    allocate(batch_.sums, std::size_t{Batch::kRows} * batch_.pieces);
    allocate(batch_.starts, blocks);
    allocate(batch_.samples, jpeg::kCoefficients * blocks);
  }

  void decode() const {
    for (const Scan& scan : scans()) {
      for (int i = 0; i < jpeg::kSettlings; ++i) settle(scan, i == 0);
      sum_earlier_pieces(scan, Batch::kBlocksRow);
      index(scan);
      for (unsigned row = Batch::kFirstDcRow; row < Batch::kRows; ++row)
        sum_earlier_pieces(scan, row);
      decode_blocks(scan);
    }
    for (std::uint32_t group = 0; group < batch_.pixel_groups; ++group) draw(group);
  }

  [[nodiscard]] bool is_irregular(std::size_t picture) const {
    return batch_.is_irregular[picture] != 0;
  }

 private:
  // The GPU's scratch does not start as zeros either.
  template <class Item>
  void allocate(Item*& array, std::size_t count) {
    array = reinterpret_cast<Item*>(scratch_.emplace_back(count * sizeof(Item), 0xA5).data());
  }

  [[nodiscard]] std::span<const Scan> scans() const { return {batch_.scans, batch_.scan_count}; }

  // Groups go from the last to the first, which is the order that settles least.
  void settle(const Scan& scan, bool is_first_time) const {
    const jpeg::Tables& tables = batch_.tables[scan.tables];
    for (std::uint32_t group = divide_up(scan.pieces, kGroupThreads); group-- > 0;) {
      const std::uint32_t first = scan.first_piece + group * kGroupThreads;
      const std::uint32_t end = std::min(first + kGroupThreads, scan.first_piece + scan.pieces);
      for (std::uint32_t number = first; number < end; ++number) {
        const Piece piece(batch_, scan, number);
        if (is_first_time) piece.skim(tables, Phase{});
        if (piece.starts_interval() || (is_first_time && number == first)) continue;
        const Phase entry = batch_.exits[number - 1];
        if (entry.packed != batch_.entries[number].packed) piece.skim(tables, entry);
      }
    }
  }

  void sum_earlier_pieces(const Scan& scan, unsigned row) const {
    std::uint32_t* first = batch_.row(row) + scan.first_piece;
    std::exclusive_scan(first, first + scan.pieces, first, 0U);
  }

  void index(const Scan& scan) const {
    for (std::uint32_t i = 0; i < scan.pieces; ++i) {
      if (!Piece(batch_, scan, scan.first_piece + i).index(batch_.tables[scan.tables]))
        batch_.is_irregular[scan.picture] = 1;
    }
  }

  // On a GPU, other threads go on after one has found its block irregular.
  void decode_blocks(const Scan& scan) const {
    if (is_irregular(scan.picture)) return;
    std::array<std::int16_t, jpeg::kCoefficients> room{};
    for (std::uint32_t i = 0; i < scan.blocks(); ++i) {
      if (!jpeg::Block(batch_, scan, i).decode<1>(batch_.tables[scan.tables], room.data()))
        batch_.is_irregular[scan.picture] = 1;
    }
  }

  void draw(std::uint32_t group) const {
    const std::uint32_t place =
        jpeg::owner_of(group, batch_.pictures, batch_.picture_count, &jpeg::Picture::first_group);
    if (is_irregular(place)) return;
    const jpeg::Picture& picture = batch_.pictures[place];
    for (std::uint32_t i = 0; i < kGroupThreads; ++i)
      jpeg::draw_pixels(batch_, picture, (group - picture.first_group) * kGroupThreads + i);
  }

  std::vector<std::byte> input_;
  std::vector<std::vector<std::uint8_t>> scratch_;
  Batch batch_{};
};

}  // namespace

std::vector<std::optional<Image>> decode_as_a_gpu_does(std::span<const Source* const> sources) {
  std::vector<std::optional<Image>> images(sources.size());
  std::deque<jpeg::Candidate> candidates;
  jpeg::Packer packer;
  for (std::size_t i = 0; i < sources.size(); ++i) {
    const std::optional<jpeg::Candidate> candidate = jpeg::Candidate::of(*sources[i]);
    if (!candidate) continue;
    Image& image = images[i].emplace(sources[i]->shape);
    packer.add(candidates.emplace_back(*candidate),
               {image.row<std::uint8_t>(0), image.shape().stride(), image.width(), image.height()});
  }
  const HostBatch batch(packer);
  batch.decode();
  std::size_t picture = 0;
  for (std::optional<Image>& image : images) {
    if (image && batch.is_irregular(picture++)) image.reset();
  }
  return images;
}

std::optional<Image> decode_as_a_gpu_does(const Source& source) {
  return std::move(decode_as_a_gpu_does(std::array{&source}).front());
}

}  // namespace cytomill::test
