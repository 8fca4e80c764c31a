#pragma once

// The general kernel for neighbourhood filters. A block takes one tile through three phases:
//
//   load     the tile and its halo go to shared memory, through the point steps before the filter
//   filter   each thread computes strips, and puts them in shared memory
//   store    the tile goes to the result, through the point steps after the filter
//
// A filter whose halo is too long for shared memory skips the load, and reads the image directly.
//
// A Filter has a type `Input`, a constant `kReads`, and operator()(window, strip). One that reads
// only its own column also declares a type `ReadsOneColumn`.

#include <cstddef>
#include <cstdint>

#include "gpu/kernels/filtering/windows.cuh"
#include "gpu/kernels/points.cuh"
#include "gpu/runtime/step_context.h"

namespace cytomill::gpu {

enum class Reads : std::uint8_t { kShared, kDirect, kEither };

struct Strip {
  std::byte* first;
  int pitch;
  int place;   // In the tile's row of samples.
  int column;  // In the image's.
  int top;

  template <class Result>
  __device__ void put(int row, Result value) const {
    reinterpret_cast<Result*>(first + row * pitch)[place] = value;
  }
};

struct TileJob {
  TileLayout layout;
  Raster input;
  Raster output;
  Type input_type;  // In the tile.
  Type result_type;
  std::uint8_t channels;
  Border border;
  int radius;
  int result_pixel_bytes;
  PointRun before;
  PointRun after;
  const std::uint32_t* stop_flag = nullptr;  // From Stream::stop_flag, or null for a short launch.
};

class Tile {
 public:
  __device__ Tile(const TileJob& job, std::byte* shared)
      : job_(job), shared_(shared), region_(tile_of_block(job.output, job.layout.rows)) {}

  template <class Sample>
  __device__ void load() const {
    const int radius = job_.radius;
    const int halo = (radius + kQuad - 1) / kQuad * kQuad;
    const Region area{region_.left - halo, region_.top - radius, kTileWidth + 2 * halo,
                      strips() * kStripRows + 2 * radius, job_.border};
    if (job_.before.count > 0 || job_.input.type != job_.input_type) {
      map_region(job_.before, job_.input, shared_input(), area);
    } else {
      copy_in(area, region_.left * job_.channels * static_cast<int>(sizeof(Sample)));
    }
    __syncthreads();
    if (region_.left < radius || region_.left + kTileWidth + radius > job_.input.width) {
      fill_border<Sample>(area);
      __syncthreads();
    }
  }

  template <bool kShared, class Filter, class Sample = typename Filter::Input>
  __device__ void compute(const Filter& filter) const {
    const int channels = job_.channels;
    const int columns = lesser(kTileWidth, job_.output.width - region_.left) * channels;
    const int pitch = job_.layout.result_pitch;
    // Counted in units of a tile's width, which divides by a shift.
    for (int item = static_cast<int>(threadIdx.x); item < strips() * channels * kTileWidth;
         item += kTileThreads) {
      const int part = item / kTileWidth;
      const int row = (channels == 1 ? part : part / 3) * kStripRows;
      const int column = (channels == 1 ? 0 : part % 3) * kTileWidth + item % kTileWidth;
      if (column >= columns) continue;
      const Strip strip{shared_ + job_.layout.input_bytes + row * pitch, pitch, column,
                        region_.left * channels + column, region_.top + row};
      if constexpr (kShared) {
        filter(SharedWindow<Sample>{shared_input().row<Sample>(strip.top) + column,
                                    job_.layout.input_pitch / static_cast<int>(sizeof(Sample)),
                                    channels},
               strip);
      } else {
        const int x = channels == 1 ? strip.column : strip.column / 3;
        filter(DirectWindow<Sample>{job_.input, job_.border, x, strip.column - x * channels,
                                    strip.top},
               strip);
      }
    }
    __syncthreads();
  }

  __device__ void store() const {
    const Raster results =
        in_shared(job_.layout.input_bytes, job_.layout.result_pitch, region_.top, job_.result_type);
    if (job_.after.count > 0 || job_.output.type != job_.result_type) {
      map_region(job_.after, results, job_.output, region_);
      return;
    }
    const int start = region_.left * job_.result_pixel_bytes / kVectorBytes;
    const int vectors =
        lesser(results.stride, job_.output.stride - start * kVectorBytes) / kVectorBytes;
    for (int item = static_cast<int>(threadIdx.x); item < vectors * region_.height;
         item += kTileThreads) {
      const int y = region_.top + item / vectors;
      job_.output.row<uint4>(y)[start + item % vectors] = results.row<uint4>(y)[item % vectors];
    }
  }

 private:
  static constexpr int kVectorBytes = sizeof(uint4);

  [[nodiscard]] __device__ int strips() const {
    return (region_.height + kStripRows - 1) / kStripRows;
  }

  [[nodiscard]] __device__ Raster in_shared(int offset, int pitch, int top, Type type) const {
    return {shared_ + offset, pitch, job_.output.width, job_.output.height, region_.left, top, type,
            job_.channels};
  }

  [[nodiscard]] __device__ Raster shared_input() const {
    return in_shared(job_.layout.halo_bytes, job_.layout.input_pitch, region_.top - job_.radius,
                     job_.input_type);
  }

  __device__ void copy_in(const Region& area, int left_bytes) const {
    const int vectors = job_.layout.input_pitch / kVectorBytes;
    const int start = (left_bytes - job_.layout.halo_bytes) / kVectorBytes;
    for (int item = static_cast<int>(threadIdx.x); item < vectors * area.height;
         item += kTileThreads) {
      const int index = start + item % vectors;
      if (index < 0 || index * kVectorBytes >= job_.input.stride) continue;
      const int y = fold(area.top + item / vectors, job_.input.height, job_.border);
      reinterpret_cast<uint4*>(shared_)[item] = job_.input.row<uint4>(y)[index];
    }
  }

  // The columns just outside the image. Those that they mirror are in the tile already.
  template <class Sample>
  __device__ void fill_border(const Region& area) const {
    const int radius = job_.radius;
    const int width = job_.input.width;
    for (int item = static_cast<int>(threadIdx.x); item < 2 * radius * area.height;
         item += kTileThreads) {
      const int place = item % (2 * radius) - radius;
      const int x = place < 0 ? place : width + place;
      if (x < region_.left - radius || x >= region_.left + kTileWidth + radius) continue;
      auto* row = shared_input().row<Sample>(area.top + item / (2 * radius));
      const int source = fold(x, width, job_.border);
      for (int channel = 0; channel < job_.channels; ++channel) {
        row[(x - region_.left) * job_.channels + channel] =
            row[(source - region_.left) * job_.channels + channel];
      }
    }
  }

  const TileJob& job_;
  std::byte* shared_;
  Region region_;
};

template <class Filter>
__global__ void __launch_bounds__(kTileThreads, 4)
    filter_tiles(const __grid_constant__ TileJob job, const __grid_constant__ Filter filter) {
  extern __shared__ uint4 tile_memory[];
  if constexpr (Filter::kReads != Reads::kShared) {
    const volatile std::uint32_t* stop = job.stop_flag;
    if (stop != nullptr && __syncthreads_or(threadIdx.x == 0 && *stop != 0 ? 1 : 0) != 0) return;
  }
  const Tile tile(job, reinterpret_cast<std::byte*>(tile_memory));
  if constexpr (Filter::kReads != Reads::kDirect) {
    if (job.layout.input_bytes > 0) {
      tile.load<typename Filter::Input>();
      tile.compute<true>(filter);
    }
  }
  if constexpr (Filter::kReads != Reads::kShared) {
    if (job.layout.input_bytes == 0) tile.compute<false>(filter);
  }
  tile.store();
}

template <class Filter>
DeviceImagePtr run_filter(Stream& stream, const TilePass& pass, const Filter& filter) {
  const Shape read = as_samples(pass.before.result_for(pass.input.shape));
  const Shape computed = as_samples(pass.result);
  const bool shared_input =
      Filter::kReads != Reads::kDirect && fits_shared_memory(read, computed, pass.radius);
  const TileLayout layout =
      shared_input ? shared_layout(read, computed, pass.radius) : direct_layout(computed);
  const DeviceImagePtr unpacked = !shared_input && pass.input.shape.type == Type::kMask
                                      ? map_pixels(stream, pass.input, {}, Type::kU8)
                                      : nullptr;
  DeviceImagePtr result = stream.allocate(pass.after.result_for(pass.result));
  TileJob job{layout,
              (unpacked ? *unpacked : pass.input).raster(),
              result->raster(),
              read.type,
              computed.type,
              static_cast<std::uint8_t>(computed.channels),
              pass.border,
              pass.radius,
              layout.result_pitch / kTileWidth,
              pass.before,
              pass.after};
  // A filter that is too wide for shared memory may take seconds, so its blocks look for a stop.
  const double side = 2.0 * pass.radius + 1;
  const double reads = requires { typename Filter::ReadsOneColumn; } ? side : side * side;
  if (const double work = reads * static_cast<double>(computed.samples());
      !shared_input && work > Stream::kMostQueuedWork) {
    job.stop_flag = stream.stop_flag();
    stream.wait_before_next_step();
  }
  launch_with_shared(stream, filter_tiles<Filter>, count_tiles(computed, layout.rows), kTileThreads,
                     layout.shared_bytes(), job, filter);
  return result;
}

}  // namespace cytomill::gpu
