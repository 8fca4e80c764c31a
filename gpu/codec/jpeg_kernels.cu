// Gives the work of codec/jpeg/parallel/ to threads. A thread block is one of a batch's groups.

#include "gpu/codec/jpeg_kernels.h"

#include <cub/block/block_scan.cuh>

#include "codec/jpeg/parallel/blocks.h"
#include "codec/jpeg/parallel/pictures.h"
#include "codec/jpeg/parallel/pieces.h"
#include "gpu/kernels/launch.cuh"

namespace cytomill::gpu {
namespace {

using jpeg::Batch;
using jpeg::kGroupThreads;
using jpeg::Phase;
using jpeg::Scan;
using jpeg::Tables;

constexpr int kSumThreads = 1024;

// The scan that this thread block is in, and this thread's number among that scan's.
struct Share {
  __device__ Share(const Batch& batch, std::uint32_t Scan::* first_group)
      : scan(batch.scans[jpeg::owner_of(blockIdx.x, batch.scans, batch.scan_count, first_group)]),
        thread((blockIdx.x - scan.*first_group) * kGroupThreads + threadIdx.x) {}

  Scan scan;
  std::uint32_t thread;
};

// For a whole thread block.
__device__ void load_tables(const Tables& tables, Tables& shared) {
  for (unsigned i = threadIdx.x; i < sizeof(Tables) / sizeof(uint4); i += kGroupThreads)
    reinterpret_cast<uint4*>(&shared)[i] = reinterpret_cast<const uint4*>(&tables)[i];
  __syncthreads();
}

// Skims a group's pieces until each starts where the one before it ends. Every round settles at
// least one more. The group before may be changing its last exit meanwhile, which the next launch
// or index_pieces() then sees.
__global__ void __launch_bounds__(kGroupThreads)
    settle_pieces(const __grid_constant__ Batch batch, bool is_first_time) {
  __shared__ Tables tables;
  __shared__ Phase exits[kGroupThreads];
  const auto [scan, thread] = Share(batch, &Scan::first_piece_group);
  const std::uint32_t number = scan.first_piece + lesser(thread, scan.pieces - 1);
  const jpeg::Piece piece(batch, scan, number);
  const bool follows = thread < scan.pieces && !piece.starts_interval();
  Phase entry{};
  bool is_stale = thread < scan.pieces;
  if (!is_first_time) {
    if (follows) entry = batch.exits[number - 1];
    is_stale = follows && entry.packed != batch.entries[number].packed;
    exits[threadIdx.x] = batch.exits[number];
    if (__syncthreads_or(static_cast<int>(is_stale)) == 0) return;
  }
  load_tables(batch.tables[scan.tables], tables);
  do {
    if (is_stale) exits[threadIdx.x] = piece.skim(tables, entry);
    __syncthreads();
    is_stale = follows && threadIdx.x > 0 && exits[threadIdx.x - 1].packed != entry.packed;
    if (is_stale) entry = exits[threadIdx.x - 1];
  } while (__syncthreads_or(static_cast<int>(is_stale)) != 0);
}

// A thread block for each scan, and each row from `first_row` on.
__global__ void __launch_bounds__(kSumThreads)
    sum_earlier_pieces(const __grid_constant__ Batch batch, unsigned first_row) {
  using Sum = cub::BlockScan<std::uint32_t, kSumThreads, cub::BLOCK_SCAN_WARP_SCANS>;
  constexpr unsigned kEach = 4;
  __shared__ Sum::TempStorage scratch;
  const Scan& scan = batch.scans[blockIdx.x % batch.scan_count];
  std::uint32_t* row = batch.row(first_row + blockIdx.x / batch.scan_count) + scan.first_piece;
  const std::uint32_t count = scan.pieces;
  std::uint32_t before = 0;
  for (std::uint32_t start = 0; start < count; start += kEach * kSumThreads) {
    const std::uint32_t first = start + kEach * threadIdx.x;
    std::uint32_t numbers[kEach];
    for (unsigned i = 0; i < kEach; ++i) numbers[i] = first + i < count ? row[first + i] : 0;
    std::uint32_t total = 0;
    Sum(scratch).ExclusiveSum(numbers, numbers, total);
    for (unsigned i = 0; i < kEach; ++i) {
      if (first + i < count) row[first + i] = before + numbers[i];
    }
    before += total;
    __syncthreads();
  }
}

__global__ void __launch_bounds__(kGroupThreads) index_pieces(const __grid_constant__ Batch batch) {
  __shared__ Tables tables;
  const auto [scan, thread] = Share(batch, &Scan::first_piece_group);
  load_tables(batch.tables[scan.tables], tables);
  if (thread < scan.pieces && !jpeg::Piece(batch, scan, scan.first_piece + thread).index(tables))
    batch.is_irregular[scan.picture] = 1;
}

__global__ void __launch_bounds__(kGroupThreads)
    decode_blocks(const __grid_constant__ Batch batch) {
  __shared__ Tables tables;
  __shared__ std::int16_t coefficients[jpeg::kCoefficients * kGroupThreads];
  const auto [scan, thread] = Share(batch, &Scan::first_block_group);
  load_tables(batch.tables[scan.tables], tables);
  if (thread >= scan.blocks() || batch.is_irregular[scan.picture] != 0) return;
  // Two threads that share a word of shared memory are in different warps, so no bank is in
  // conflict.
  const unsigned place = threadIdx.x % (kGroupThreads / 2) * 2 + threadIdx.x / (kGroupThreads / 2);
  if (!jpeg::Block(batch, scan, thread).decode<kGroupThreads>(tables, coefficients + place))
    batch.is_irregular[scan.picture] = 1;
}

__global__ void __launch_bounds__(kGroupThreads)
    draw_pictures(const __grid_constant__ Batch batch) {
  const std::uint32_t place =
      jpeg::owner_of(blockIdx.x, batch.pictures, batch.picture_count, &jpeg::Picture::first_group);
  if (batch.is_irregular[place] != 0) return;
  const jpeg::Picture picture = batch.pictures[place];
  jpeg::draw_pixels(batch, picture,
                    (blockIdx.x - picture.first_group) * kGroupThreads + threadIdx.x);
}

}  // namespace

void decode_jpeg_batch(const Stream& stream, const Batch& batch) {
  if (batch.scan_count > 0) {
    for (int i = 0; i < jpeg::kSettlings; ++i)
      launch(stream, settle_pieces, batch.piece_groups, kGroupThreads, batch, i == 0);
    launch(stream, sum_earlier_pieces, batch.scan_count, kSumThreads, batch, Batch::kBlocksRow);
    launch(stream, index_pieces, batch.piece_groups, kGroupThreads, batch);
    launch(stream, sum_earlier_pieces, 3 * batch.scan_count, kSumThreads, batch,
           Batch::kFirstDcRow);
    launch(stream, decode_blocks, batch.block_groups, kGroupThreads, batch);
  }
  launch(stream, draw_pictures, batch.pixel_groups, kGroupThreads, batch);
}

}  // namespace cytomill::gpu
