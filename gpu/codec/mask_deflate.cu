// Deflates a mask with Huffman codes and matches for runs only. One block does it all, in one
// launch, because CUDA's calls are what limit small requests. A warp takes a group at a time, with
// a word for each of its threads.

#include "gpu/codec/mask_deflate.h"

#include "core/math/deflate.h"
#include "gpu/kernels/reduction.cuh"

namespace cytomill::gpu {
namespace {

using deflate::Bits;
using deflate::kSymbols;
using deflate::kWordBytes;
using deflate::Span;

constexpr int kThreads = 1024;
constexpr int kWarps = kThreads / kWarpSize;
static_assert(deflate::kGroupWords == kWarpSize && kSymbols <= kThreads);

struct Job {
  Rows<const std::uint8_t> mask;
  std::uint32_t line_bytes;  // A row's, with the byte before it that names no filter.
  std::uint32_t text_bytes;
  std::uint64_t* text;  // Scratch, for the lines end to end.
  DeflatedMask::Size* size;
  std::uint32_t* stream;
};

// Threads may write neighbouring bits at once, into a stream that starts as zeros.
class BitWriter {
 public:
  __device__ BitWriter(std::uint32_t* stream, std::uint64_t position)
      : next_(stream + position / 32), count_(position % 32) {}
  BitWriter(const BitWriter&) = delete;
  BitWriter& operator=(const BitWriter&) = delete;
  __device__ ~BitWriter() {
    if (pending_ != 0) atomicOr(next_, static_cast<std::uint32_t>(pending_));
  }

  __device__ void put(Bits bits) {
    pending_ |= std::uint64_t{bits.value} << count_;
    count_ += bits.count;
    if (count_ < 32) return;
    atomicOr(next_++, static_cast<std::uint32_t>(pending_));
    pending_ >>= 32;
    count_ -= 32;
  }

 private:
  std::uint32_t* next_;
  std::uint32_t count_;
  std::uint64_t pending_ = 0;
};

// One thread's word of a group.
struct Word {
  // For a whole warp.
  __device__ Word(const Job& job, std::uint32_t group) {
    const unsigned lane = threadIdx.x % kWarpSize;
    const std::uint32_t index = group * kWarpSize + lane;
    bool repeats = false;
    if (index * kWordBytes < job.text_bytes) {
      bytes = job.text[index];
      plain = lesser<std::uint32_t>(job.text_bytes - index * kWordBytes, kWordBytes);
      repeats = index > 0 && plain == kWordBytes &&
                bytes == (job.text[index - 1] >> 56) * 0x0101010101010101U;
    }
    const std::uint32_t all = __ballot_sync(kWholeWarp, static_cast<int>(repeats));
    if (!repeats) return;
    plain = 0;
    const bool is_first = (all << 1 >> lane & 1U) == 0;
    if (is_first) run = kWordBytes * __clz(static_cast<int>(__brev(~(all >> lane))));
  }

  template <class OnByte, class OnRun>
  __device__ void split(const OnByte& on_byte, const OnRun& on_run) const {
    if (run > 0) on_run(Span::length(run));
#pragma unroll
    for (unsigned i = 0; i < kWordBytes; ++i) {
      if (i < plain) on_byte(static_cast<std::uint8_t>(bytes >> 8 * i));
    }
  }

  template <class Put>
  __device__ void encode(const Bits* code, const Put& put) const {
    split([&](std::uint8_t byte) { put(code[byte]); },
          [&](Span length) { put(run_bits(code, length)); });
  }

  [[nodiscard]] __device__ std::uint32_t bit_count(const Bits* code) const {
    std::uint32_t count = 0;
    encode(code, [&](Bits bits) { count += bits.count; });
    return count;
  }

  std::uint64_t bytes = 0;
  std::uint32_t plain = 0;  // How many of them stand for themselves.
  std::uint32_t run = 0;    // The length of the match that starts here.
};

// Its calls are for the whole block.
class Coder {
 public:
  struct Shared {
    std::uint64_t parts[kWarps];
    std::uint32_t counts[kSymbols];
    std::uint32_t ranked_lengths[kSymbols];
    std::uint32_t lengths[kSymbols];
    Bits code[kSymbols];
  };

  __device__ Coder(const Job& job, Shared& shared)
      : job_(job),
        shared_(shared),
        groups_((job.text_bytes + deflate::kLongestMatch - 1) / deflate::kLongestMatch) {}

  // Returns the text's Adler-32 checksum.
  __device__ std::uint32_t lay_out_text() {
    std::uint64_t sum = 0;
    std::uint64_t weighted = 0;
    for (std::uint32_t at = own() * kWordBytes; at < job_.text_bytes; at += kThreads * kWordBytes) {
      auto y = static_cast<int>(at / job_.line_bytes);
      std::uint32_t column = at % job_.line_bytes;
      std::uint64_t word = 0;
#pragma unroll
      for (int i = 0; i < kWordBytes; ++i) {
        const bool has_pixels = column > 0 && y < job_.mask.height;
        const std::uint64_t byte = has_pixels ? __brev(job_.mask[y][column - 1]) >> 24 : 0;
        word |= byte << 8 * i;
        sum += byte;
        weighted += byte * (job_.text_bytes - at - i);
        if (++column == job_.line_bytes) column = 0, ++y;
      }
      job_.text[at / kWordBytes] = word;
    }
    const std::uint64_t low = (1 + totals(sum).all) % deflate::kAdlerBase;
    const std::uint64_t high =
        (job_.text_bytes + totals(weighted % deflate::kAdlerBase).all) % deflate::kAdlerBase;
    return high << 16 | low;
  }

  __device__ void count_sample() {
    if (own() < kSymbols) shared_.counts[own()] = 0;
    __syncthreads();
    for (std::uint32_t group = warp() * deflate::kGroupsToASample; group < groups_;
         group += kWarps * deflate::kGroupsToASample) {
      Word(job_, group)
          .split([&](std::uint8_t byte) { atomicAdd(&shared_.counts[byte], 1); },
                 [&](Span length) { atomicAdd(&shared_.counts[length.symbol], 1); });
    }
    __syncthreads();
  }

  // A thread for each symbol.
  __device__ void make_code() {
    const bool has_symbol = own() < kSymbols;
    const std::uint32_t count = has_symbol ? shared_.counts[own()] : 0;
    const std::uint64_t weight = deflate::weight_of(count, totals(count).all);
    const std::uint64_t all_weights = totals(has_symbol ? weight : 0).all;
    std::uint32_t length = 0;
    int rank = 0;
    if (has_symbol) {
      for (unsigned i = 0; i < kSymbols; ++i) {
        rank += static_cast<int>(shared_.counts[i] + (i < own() ? 1 : 0) > count);
      }
      shared_.ranked_lengths[rank] = length = deflate::shannon_length(weight, all_weights);
    }
    const std::uint64_t used = totals(has_symbol ? deflate::share_of(length) : 0).all;
    if (own() == 0) deflate::use_up_codes(shared_.ranked_lengths, kSymbols, used);
    __syncthreads();
    if (has_symbol) shared_.lengths[own()] = length = shared_.ranked_lengths[rank];
    __syncthreads();
    if (has_symbol) {
      std::uint32_t before = 0;
      for (unsigned i = 0; i < kSymbols; ++i) {
        const std::uint32_t other = shared_.lengths[i];
        if (other < length + (i < own() ? 1 : 0)) before += deflate::share_of(other);
      }
      shared_.code[own()] = deflate::huffman_bits(before / deflate::share_of(length), length);
    }
    __syncthreads();
  }

  // Each warp has a stretch of groups, which it measures and then writes.
  __device__ void write(std::uint32_t checksum) {
    constexpr int kCodes = kSymbols + deflate::kMaskDistances;
    constexpr int kHeaderBits = deflate::kStartBits + 4 * kCodes;
    const Bits* code = shared_.code;
    const std::uint32_t share = (groups_ + kWarps - 1) / kWarps;
    const std::uint32_t first = warp() * share;
    const std::uint32_t end = lesser(first + share, groups_);
    std::uint32_t bits = 0;
    for (std::uint32_t group = first; group < end; ++group)
      bits += Word(job_, group).bit_count(code);
    const Totals symbols = totals(bits);
    const std::uint64_t trailer =
        (kHeaderBits + symbols.all + code[deflate::kEndOfBlock].count + 7) / 8;
    const std::uint64_t size = trailer + sizeof(checksum);
    for (std::uint64_t i = own(); 4 * i < size; i += kThreads) job_.stream[i] = 0;
    __syncthreads();

    std::uint64_t position = kHeaderBits + symbols.before_warp;
    for (std::uint32_t group = first; group < end; ++group)
      position += write_group(group, position);
    if (own() < kCodes) {
      BitWriter(job_.stream, deflate::kStartBits + 4 * own())
          .put(deflate::length_in_header(own() < kSymbols ? code[own()].count : 1));
    } else if (own() == kThreads - 1) {
      BitWriter out(job_.stream, 0);
      deflate::start_stream(deflate::kMaskDistances, out);
      BitWriter(job_.stream, kHeaderBits + symbols.all).put(code[deflate::kEndOfBlock]);
      BitWriter(job_.stream, 8 * trailer).put({__byte_perm(checksum, 0, 0x0123), 32});
      *job_.size = size;
    }
  }

 private:
  struct Totals {
    std::uint64_t before_warp;
    std::uint64_t all;
  };

  __device__ static unsigned own() { return threadIdx.x; }
  __device__ static unsigned warp() { return threadIdx.x / kWarpSize; }

  // It is also a barrier.
  __device__ Totals totals(std::uint64_t value) {
    const unsigned lane = own() % kWarpSize;
    const std::int64_t of_warp = sum_of_warp(static_cast<std::int64_t>(value));
    if (lane == 0) shared_.parts[warp()] = of_warp;
    __syncthreads();
    const auto part = static_cast<std::int64_t>(shared_.parts[lane]);
    __syncthreads();
    return {static_cast<std::uint64_t>(sum_of_warp(lane < warp() ? part : 0)),
            static_cast<std::uint64_t>(sum_of_warp(part))};
  }

  // For a whole warp. Returns how many bits it took.
  __device__ std::uint32_t write_group(std::uint32_t group, std::uint64_t position) {
    const Word word(job_, group);
    const std::uint32_t count = word.bit_count(shared_.code);
    std::uint32_t end = count;
    for (unsigned distance = 1; distance < kWarpSize; distance *= 2) {
      const std::uint32_t earlier = __shfl_up_sync(kWholeWarp, end, distance);
      if (own() % kWarpSize >= distance) end += earlier;
    }
    BitWriter out(job_.stream, position + end - count);
    word.encode(shared_.code, [&](Bits bits) { out.put(bits); });
    return __shfl_sync(kWholeWarp, end, kWarpSize - 1);
  }

  const Job& job_;
  Shared& shared_;
  std::uint32_t groups_;
};

__global__ void __launch_bounds__(kThreads) deflate_mask(const __grid_constant__ Job job) {
  __shared__ Coder::Shared shared;
  Coder coder(job, shared);
  const std::uint32_t checksum = coder.lay_out_text();
  coder.count_sample();
  coder.make_code();
  coder.write(checksum);
}

}  // namespace

DeflatedMask download_deflated(Stream& stream, const DeviceImage& mask) {
  const auto line_bytes = static_cast<std::uint32_t>(mask.shape.row_bytes() + 1);
  const std::uint32_t text_bytes = line_bytes * mask.shape.height;
  stream.begin_stage("deflate");
  const DeviceBuffer text = stream.allocate(round_up<std::size_t>(text_bytes, kWordBytes));
  const auto room = static_cast<int>(sizeof(DeflatedMask::Size) + deflate::most_bytes(text_bytes));
  const DeviceImagePtr buffer = stream.allocate(Shape{Type::kU8, room, 1});
  auto* size = buffer->buffer.as<DeflatedMask::Size>();
  launch(stream, deflate_mask, 1, kThreads,
         Job{mask.rows<const std::uint8_t>(), line_bytes, text_bytes, text.as<std::uint64_t>(),
             size, reinterpret_cast<std::uint32_t*>(size + 1)});
  return {mask.shape, stream.download_used_part(*buffer)};
}

}  // namespace cytomill::gpu
