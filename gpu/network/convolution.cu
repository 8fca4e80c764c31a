// A network's convolution, as matrix multiplication on the integer tensor cores.
//
// A thread block makes a tile of 32x8 pixels, for one or two blocks of outputs. It loads the input
// into shared memory a chunk at a time, and enlarges, concatenates and pads it on the way. A
// pixel's block of 16 channels is one row of a matrix there, so a tap is only an offset. The bias,
// the requantisation and the ReLU are applied to the sums in their registers.

#include <cstdint>

#include "gpu/kernels/launch.cuh"
#include "gpu/network/convolution.h"

namespace cytomill::gpu {
namespace {

using network::kBlock;
using network::LayerInput;
using network::Planes;

constexpr int kThreads = 128;
constexpr int kWidth = 32;
constexpr int kHeight = 8;
// A strip is the 16 pixels of one multiplication. Each warp has two rows, of two strips each.
constexpr int kStripWidth = 16;
constexpr int kStrips = 4;

template <int kSide>
struct Tile {
  static constexpr int kPitch = kWidth + kSide - 1;
  static constexpr int kCells = kPitch * (kHeight + kSide - 1);
  static constexpr int kTaps = kSide * kSide;

  // Where an item of a chunk of kBlocks lies, from a pixel's cell in the first block.
  template <int kBlocks>
  __device__ static constexpr int offset_of(int item) {
    const int tap = item / kBlocks < kTaps ? item / kBlocks : 0;
    return item % kBlocks * kCells + tap / kSide * kPitch + tap % kSide;
  }
};

// A lane's share of a strip's sums for a block of outputs: two sets of eight outputs, each for two
// pixels that lie 8 apart.
using Sums = std::int32_t[2][4];

// Each lane gives the address of one row: a pixel's cell of the first item, or of the second.
__device__ void load_matrix(const uint4* row, std::uint32_t (&pixels)[4]) {
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(pixels[0]), "=r"(pixels[1]), "=r"(pixels[2]), "=r"(pixels[3])
               : "r"(static_cast<std::uint32_t>(__cvta_generic_to_shared(row)))
               : "memory");
}

// Multiplies 16 pixels of 32 channels with the weights of 8 outputs.
__device__ void multiply_add(const std::uint32_t (&pixels)[4], std::uint32_t first_weights,
                             std::uint32_t second_weights, std::int32_t (&sums)[4]) {
#if __CUDA_ARCH__ >= 800
  asm("mma.sync.aligned.m16n8k32.row.col.s32.u8.s8.s32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, "
      "{%8, %9}, {%0, %1, %2, %3};"
      : "+r"(sums[0]), "+r"(sums[1]), "+r"(sums[2]), "+r"(sums[3])
      : "r"(pixels[0]), "r"(pixels[1]), "r"(pixels[2]), "r"(pixels[3]), "r"(first_weights),
        "r"(second_weights));
#else
  // Turing multiplies a quarter of that at a time, with the same layout.
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    asm("mma.sync.aligned.m8n8k16.row.col.s32.u8.s8.s32 {%0, %1}, {%2}, {%3}, {%0, %1};"
        : "+r"(sums[i % 2 * 2]), "+r"(sums[i % 2 * 2 + 1])
        : "r"(pixels[i]), "r"(i < 2 ? first_weights : second_weights));
  }
#endif
}

// Loads a chunk of kBlocks, and adds its products to the sums. `weights` are this lane's for the
// chunk's first step, and those of the next block of outputs lie `weight_pitch` further on.
template <int kSide, int kBlocks, int kOutputs>
__device__ void add_chunk(const LayerInput& input, int first_block, Point corner,
                          std::uint32_t padding, const uint4* weights, int weight_pitch,
                          uint4* shared, Sums (&sums)[kOutputs][kStrips]) {
  using Layout = Tile<kSide>;
  constexpr int kRounds = (Layout::kCells + kThreads - 1) / kThreads;
  const int thread = static_cast<int>(threadIdx.x);
  uint4 cells[kBlocks][kRounds];
#pragma unroll
  for (int block = 0; block < kBlocks; ++block) {
    const network::InputBlock source = input[first_block + block];
#pragma unroll
    for (int round = 0; round < kRounds; ++round) {
      const int cell = round * kThreads + thread;
      const int x = (corner.x + cell % Layout::kPitch - kSide / 2) >> source.doublings;
      const int y = (corner.y + cell / Layout::kPitch - kSide / 2) >> source.doublings;
      cells[block][round] = {padding, padding, padding, padding};
      if (cell < Layout::kCells && source.planes.holds(x, y))
        cells[block][round] =
            __ldg(reinterpret_cast<uint4*>(&source.planes.at(source.block, x, y)));
    }
  }
  __syncthreads();
#pragma unroll
  for (int block = 0; block < kBlocks; ++block) {
#pragma unroll
    for (int round = 0; round < kRounds; ++round) {
      const int cell = round * kThreads + thread;
      if (cell < Layout::kCells) shared[block * Layout::kCells + cell] = cells[block][round];
    }
  }
  __syncthreads();

  const uint4* own = shared + thread / kWarpSize * 2 * Layout::kPitch + thread % kStripWidth;
  const bool has_second_item = thread % kWarpSize >= kStripWidth;
#pragma unroll
  for (int step = 0; step < steps_for(kBlocks, Layout::kTaps); ++step) {
    uint4 operands[kOutputs];
#pragma unroll
    for (int i = 0; i < kOutputs; ++i)
      operands[i] = __ldg(weights + i * weight_pitch + step * kWarpSize);
    const uint4* rows = own + (has_second_item ? Layout::template offset_of<kBlocks>(2 * step + 1)
                                               : Layout::template offset_of<kBlocks>(2 * step));
#pragma unroll
    for (int strip = 0; strip < kStrips; ++strip) {
      std::uint32_t pixels[4];
      load_matrix(rows + strip / 2 * Layout::kPitch + strip % 2 * kStripWidth, pixels);
#pragma unroll
      for (int i = 0; i < kOutputs; ++i) {
        multiply_add(pixels, operands[i].x, operands[i].y, sums[i][strip][0]);
        multiply_add(pixels, operands[i].z, operands[i].w, sums[i][strip][1]);
      }
    }
  }
}

// A lane stores four neighbouring outputs of a pixel as one word.
__device__ void store_block(const Sums (&sums)[kStrips], const DeviceConvolution& layer, int block,
                            Point corner, const Planes& to) {
  const int lane = static_cast<int>(threadIdx.x) % kWarpSize;
  const auto biases = load_pack<4>(layer.biases + block * kBlock, lane % 4);
  const auto scales = load_pack<4>(layer.scales + block * kBlock, lane % 4);
  const int left = corner.x + lane / 4;
  const int top = corner.y + static_cast<int>(threadIdx.x) / kWarpSize * 2;
  auto* first = reinterpret_cast<std::uint32_t*>(&to.at(block, left, top)) + lane % 4;
#pragma unroll
  for (int pixel = 0; pixel < 2 * kStrips; ++pixel) {
    Pack<std::uint8_t, 4> bytes;
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const std::int32_t sum = sums[pixel / 2][i / 2][pixel % 2 * 2 + i % 2] + biases.samples[i];
      bytes.samples[i] = network::requantize(sum, scales.samples[i], layer.output_zero_point);
    }
    const int x = pixel % 4 * 8;
    const int y = pixel / 4;
    if (left + x < to.left + to.width && top + y < to.top + to.height)
      first[(y * to.width + x) * (kBlock / 4)] = same_bits<std::uint32_t>(bytes);
  }
}

// Thread blocks that share a tile follow one another, so that its input is still in the cache.
template <int kSide, int kOutputs>
__global__ void __launch_bounds__(kThreads, 4)
    convolve_tiles(const __grid_constant__ LayerInput input, DeviceConvolution layer, Planes to) {
  constexpr int kTaps = Tile<kSide>::kTaps;
  __shared__ uint4 shared[kChunkBlocks * Tile<kSide>::kCells];
  const unsigned groups = to.blocks / kOutputs;
  const unsigned columns = (to.width + kWidth - 1) / kWidth;
  const unsigned tile = blockIdx.x / groups;
  const int first_output = static_cast<int>(blockIdx.x % groups) * kOutputs;
  const Point corner{to.left + static_cast<int>(tile % columns) * kWidth,
                     to.top + static_cast<int>(tile / columns) * kHeight};
  const std::uint32_t padding = 0x01010101U * layer.input_zero_point;
  const int weight_pitch = steps_for(input.blocks, kTaps) * kWarpSize;
  const uint4* weights = reinterpret_cast<const uint4*>(layer.weights) +
                         first_output * weight_pitch + threadIdx.x % kWarpSize;

  Sums sums[kOutputs][kStrips] = {};
  int block = 0;
  for (; block + kChunkBlocks <= input.blocks; block += kChunkBlocks) {
    add_chunk<kSide, kChunkBlocks>(input, block, corner, padding, weights, weight_pitch, shared,
                                   sums);
    weights += steps_for(kChunkBlocks, kTaps) * kWarpSize;
  }
  if (block < input.blocks)
    add_chunk<kSide, 1>(input, block, corner, padding, weights, weight_pitch, shared, sums);
#pragma unroll
  for (int i = 0; i < kOutputs; ++i) store_block(sums[i], layer, first_output + i, corner, to);
}

}  // namespace

void convolve(const Stream& stream, int side, const DeviceConvolution& layer,
              const LayerInput& input, const Planes& to) {
  const bool is_paired = to.blocks % 2 == 0;
  const auto wide = is_paired ? convolve_tiles<3, 2> : convolve_tiles<3, 1>;
  const auto narrow = is_paired ? convolve_tiles<1, 2> : convolve_tiles<1, 1>;
  const std::size_t tiles =
      static_cast<std::size_t>(divide_up(to.width, kWidth)) * divide_up(to.height, kHeight);
  launch(stream, side == 3 ? wide : narrow, tiles * (is_paired ? to.blocks / 2 : to.blocks),
         kThreads, input, layer, to);
}

}  // namespace cytomill::gpu
