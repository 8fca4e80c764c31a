#pragma once

// The kernel for short filters on u8 images. A thread walks down a swath, which is a strip of
// the image a few words wide. It keeps the rows that it has seen in registers, so there is no
// shared memory and no barrier. A Filter has the constants kRadius, kWords and kRows, and
// operator()(swath). One that also has kChannels = 3 takes RGB rows, as if each sample were a
// pixel.

#include <cstdint>

#include "core/math/pixel.h"
#include "gpu/kernels/launch.cuh"
#include "gpu/runtime/step_context.h"

namespace cytomill::gpu {

inline constexpr int kWordPixels = 4;
inline constexpr int kMaxSwathRadius = 7;

template <class Filter>
inline constexpr int kChannelsOf = 1;

template <class Filter>
  requires(Filter::kChannels > 1)
inline constexpr int kChannelsOf<Filter> = Filter::kChannels;

// A swath takes many registers, so small blocks fill a multiprocessor better, and end more evenly.
inline constexpr int kSwathThreads = 64;

// A Filter may limit its registers, by saying how many blocks must fit in a multiprocessor. 0
// leaves that to the compiler.
template <class Filter>
inline constexpr int kLeastBlocksOf = 0;

template <class Filter>
  requires(Filter::kLeastBlocks > 0)
inline constexpr int kLeastBlocksOf<Filter> = Filter::kLeastBlocks;

// Whether an image can go through this kernel. Rows are reflected only once, so the image must be
// higher than the radius.
inline bool suits_swaths(const Shape& shape, int channels = 1) {
  return shape.type == Type::kU8 && shape.channels == channels && shape.height > kMaxSwathRadius;
}

inline bool suits_swaths(const TilePass& pass, int channels = 1) {
  return suits_swaths(pass.input.shape, channels) && pass.result == pass.input.shape &&
         pass.before.count == 0 && pass.after.count == 0 && pass.radius <= kMaxSwathRadius;
}

// One row of a swath, and its halos. Places count from the swath's first pixel, and must be known
// when compiling.
template <int kWords, int kHalo>
struct SwathRow {
  std::uint32_t words[kWords + 2 * kHalo];

  [[nodiscard]] __device__ std::uint32_t word(int index) const { return words[kHalo + index]; }

  [[nodiscard]] __device__ int operator[](int place) const {
    const int byte = place + kHalo * kWordPixels;
    return static_cast<int>(__byte_perm(words[byte / 4], 0, 0x4440 + byte % 4));
  }

  // The pixel plus 2^15, which takes one instruction, where converting it would be slow.
  [[nodiscard]] __device__ float raised(int place) const {
    const int byte = place + kHalo * kWordPixels;
    return __uint_as_float(__byte_perm(words[byte / 4], 0x47000000, 0x7404 + 16 * (byte % 4)));
  }

  // The pixels at `place` and two further on, in the high bytes of a word's halves.
  [[nodiscard]] __device__ std::uint32_t pair(int place) const {
    const int byte = place + kHalo * kWordPixels;
    return __byte_perm(words[byte / 4], words[(byte + 2) / 4], 0x2200 + 0x1111 * (byte % 4));
  }
};

// Packs the low byte of each of four pixels into a word.
__device__ inline std::uint32_t pack_bytes(const std::uint32_t (&pixels)[kWordPixels]) {
  return __byte_perm(__byte_perm(pixels[0], pixels[1], 0x40),
                     __byte_perm(pixels[2], pixels[3], 0x40), 0x5410);
}

// Packs one row of a swath, whose pixel x is `pixel_at(x)`.
template <int kWords, class PixelAt>
__device__ __forceinline__ Pack<std::uint32_t, kWords> pack_row(const PixelAt& pixel_at) {
  Pack<std::uint32_t, kWords> words;
#pragma unroll
  for (int word = 0; word < kWords; ++word) {
    std::uint32_t pixels[kWordPixels];
#pragma unroll
    for (int pixel = 0; pixel < kWordPixels; ++pixel)
      pixels[pixel] = pixel_at(word * kWordPixels + pixel);
    words.samples[word] = pack_bytes(pixels);
  }
  return words;
}

template <class Filter, bool kIsAtSide>
class Swath {
 public:
  static constexpr int kWords = Filter::kWords;
  static constexpr int kChannels = kChannelsOf<Filter>;
  static constexpr int kHalo = (Filter::kRadius * kChannels + kWordPixels - 1) / kWordPixels;
  using Row = SwathRow<kWords, kHalo>;

  Rows<const std::uint32_t> image;
  int column;  // Counted in swaths.
  int top;

  __device__ Swath(Rows<const std::uint32_t> words, Border border, int swath_column, int first_row)
      : image(words), column(swath_column), top(first_row), border_(border) {
    if constexpr (kIsAtSide && kChannels == 1) {
#pragma unroll
      for (int i = 0; i < kWords + 2 * kHalo; ++i) {
        sources_[i] = source_of((column * kWords - kHalo + i) * kWordPixels);
      }
    }
  }

  // Nothing here branches, so the compiler can start many rows' loads at once.
  [[nodiscard]] __device__ Row row(int dy) const {
    const int last = image.height - 1;
    const int y = border_ == Border::kReflect ? last - abs(last - abs(top + dy)) : top + dy;
    const std::uint32_t* words = image[max(min(y, last), 0)];
    Row result;
    if constexpr (kIsAtSide && kChannels > 1) {
#pragma unroll
      for (int i = 0; i < kWords + 2 * kHalo; ++i) {
        result.words[i] = gather(words, (column * kWords - kHalo + i) * kWordPixels);
      }
    } else if constexpr (kIsAtSide) {
#pragma unroll
      for (int i = 0; i < kWords + 2 * kHalo; ++i) {
        const Source& source = sources_[i];
        result.words[i] =
            __byte_perm(__ldg(words + source.low), __ldg(words + source.high), source.selector);
      }
    } else {
      words += column * kWords;
      load_own(words, &result.words[kHalo]);
#pragma unroll
      for (int i = 0; i < kHalo; ++i) {
        result.words[i] = __ldg(words - kHalo + i);
        result.words[kHalo + kWords + i] = __ldg(words + kWords + i);
      }
    }
    return result;
  }

  [[nodiscard]] __device__ bool has_column(int place) const {
    const int x = column * kWords * kWordPixels + place;
    return !kIsAtSide || (x >= 0 && x < image.width);
  }

  [[nodiscard]] __device__ bool has_row(int dy) const {
    return top + dy >= 0 && top + dy < image.height;
  }

  template <class Item>
  __device__ void put(Rows<Item> result, int dy, const Item& item) const {
    if (top + dy < image.height) result[top + dy][column] = item;
  }

 private:
  // Where a word's four grey pixels come from. However the border folds them, they lie in two words
  // at most.
  struct Source {
    int low;
    int high;
    std::uint32_t selector;
  };

  [[nodiscard]] __device__ Source source_of(int x) const {
    int folded[kWordPixels];
    Source source{INT_MAX, 0, 0};
#pragma unroll
    for (int i = 0; i < kWordPixels; ++i) {
      folded[i] = fold(x + i, image.width, border_);
      source.low = min(source.low, folded[i] / kWordPixels);
      source.high = max(source.high, folded[i] / kWordPixels);
    }
#pragma unroll
    for (int i = 0; i < kWordPixels; ++i) {
      source.selector |= (folded[i] - source.low * kWordPixels) << 4 * i;
    }
    return source;
  }

  // Four samples of an RGB row. The border may fold them into three words, so each is read alone.
  [[nodiscard]] __device__ std::uint32_t gather(const std::uint32_t* row, int first) const {
    constexpr int kShift = kHalo * kWordPixels;  // Keeps the dividend from being negative.
    const int last = image.width - 1;
    std::uint32_t samples[kWordPixels];
#pragma unroll
    for (int i = 0; i < kWordPixels; ++i) {
      const int x = (first + i + kShift * kChannels) / kChannels - kShift;
      const int folded = border_ == Border::kReflect ? last - abs(last - abs(x)) : x;
      samples[i] = __ldg(reinterpret_cast<const std::uint8_t*>(row) + first + i +
                         (max(min(folded, last), 0) - x) * kChannels);
    }
    return pack_bytes(samples);
  }

  __device__ static void load_own(const std::uint32_t* from, std::uint32_t* to) {
    if constexpr (kWords == 2) {
      const uint2 loaded = __ldg(reinterpret_cast<const uint2*>(from));
      memcpy(to, &loaded, sizeof(loaded));
    } else {
      *to = __ldg(from);
    }
  }

  Border border_;
  Source sources_[kWords + 2 * kHalo]{};
};

template <class Filter>
__global__ void __launch_bounds__(kLeastBlocksOf<Filter> > 0 ? kSwathThreads : 0,
                                  kLeastBlocksOf<Filter>)
    filter_swaths(Grid grid, Rows<const std::uint32_t> image, Border border,
                  const __grid_constant__ Filter filter) {
  int column = 0;
  int row = 0;
  if (!grid.locate(column, row)) return;
  constexpr int kHalo = Swath<Filter, false>::kHalo;
  const bool is_at_side =
      column * Filter::kWords < kHalo ||
      ((column + 1) * Filter::kWords + kHalo) * kWordPixels > image.width * kChannelsOf<Filter>;
  // The code for the image's sides is right anywhere, so a warp with any thread at a side takes
  // only that.
  if (__any_sync(__activemask(), is_at_side ? 1 : 0) != 0) {
    filter(Swath<Filter, true>(image, border, column, row * Filter::kRows));
  } else {
    filter(Swath<Filter, false>(image, border, column, row * Filter::kRows));
  }
}

// The swaths cover `width` pixels, which may be more than the image has.
template <class Filter>
void launch_swaths(const Stream& stream, const DeviceImage& image, int width, Border border,
                   const Filter& filter) {
  const Grid grid(divide_up(width * kChannelsOf<Filter>, Filter::kWords * kWordPixels),
                  divide_up(image.shape.height, Filter::kRows), kSwathThreads);
  launch(stream, filter_swaths<Filter>, grid, image.rows<const std::uint32_t>(), border, filter);
}

// For a filter whose `result` is an image like its input.
template <class Filter>
DeviceImagePtr run_swaths(Stream& stream, const DeviceImage& image, Border border, Filter filter) {
  DeviceImagePtr result = stream.allocate(image.shape);
  filter.result = result->rows<Pack<std::uint32_t, Filter::kWords>>();
  launch_swaths(stream, image, image.shape.width, border, filter);
  return result;
}

}  // namespace cytomill::gpu
