#include "gpu/codec/hardware_jpeg.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "codec/jpeg/jpeg.h"
#include "gpu/codec/jpeg_color.h"
#include "gpu/runtime/stream.h"

namespace cytomill::gpu {
namespace {

// Smaller images decode faster on the CPU, and libjpeg-turbo upsamples the narrowest differently.
constexpr int kSmallestSide = 32;

void check(nvjpegStatus_t status, const char* action) {
  if (status == NVJPEG_STATUS_SUCCESS) return;
  throw Error(ErrorCode::kInternal,
              fmt::format("nvJPEG failed while {}: status {}", action, static_cast<int>(status)));
}

const unsigned char* data_of(const PlainJpeg& jpeg) {
  return reinterpret_cast<const unsigned char*>(jpeg.bytes.data());
}

// What nvJPEG keeps once it has decoded a file: its planes, and the file itself.
std::uint64_t slot_bytes(const PlainJpeg& jpeg) {
  const std::uint64_t luma =
      round_up<std::uint64_t>(jpeg.stored.width, 256) * round_up(jpeg.stored.height, 16);
  return luma + 2 * luma / jpeg.subsampling.x / jpeg.subsampling.y + jpeg.bytes.size();
}

// A file, and the room for its planes.
struct Decoding {
  PlainJpeg jpeg;
  DeviceBuffer memory;
  JpegPlanes planes;
};

// An image of a batch that is a file of its own.
struct Member {
  std::size_t position;  // Among the batch's sources.
  int orientation;
  DeviceImagePtr image;
};

// One tile of a strip, whose chroma must not be mixed with that of the next.
JpegPlanes tile_of(JpegPlanes strip, int index, int tiles) {
  for (Rows<std::uint8_t>* plane : {&strip.luma, &strip.blue, &strip.red}) {
    plane->height /= tiles;
    plane->first = (*plane)[index * plane->height];
  }
  return strip;
}

class HardwareDecoder final : public BatchDecoder {
 public:
  HardwareDecoder(Device& device, nvjpegHandle_t handle, std::size_t engines,
                  std::uint64_t bytes_per_slot)
      : pool_(device.pool()),
        handle_(handle),
        engines_(engines),
        bytes_per_slot_(bytes_per_slot),
        stream_(device) {
    nvjpegJpegState_t state = nullptr;
    check(nvjpegJpegStateCreate(handle, &state), "making a decoder");
    state_.reset(state);
    nvjpegJpegStream_t parsed = nullptr;
    check(nvjpegJpegStreamCreate(handle, &parsed), "making a decoder");
    parsed_.reset(parsed);
  }

  [[nodiscard]] std::string_view name() const override { return "nvjpeg-hardware"; }

  // The engines work in rounds of one image each, and batches do not share a round. With 7 engines,
  // 8 images take as long as 14. Several decoders with one round each keep them busier than longer
  // batches do, because nvJPEG queues only so many images, and spins until there is room for more.
  [[nodiscard]] std::size_t batch_size(std::size_t waiting) const override {
    return std::min(waiting, engines_);
  }

  Batch decode(std::span<const Source* const> sources) override {
    Batch batch{std::vector<BackendValuePtr>(sources.size()), {"decode", now_ms()}};
    try {
      decode_files(sources, batch);
      for (std::size_t i = 0; i < sources.size(); ++i) {
        if (sources[i]->mosaic == nullptr) continue;
        stream_.begin_stage("decode");
        unless_out_of_memory([&] { batch.images[i] = decode_mosaic(*sources[i]); });
        stream_.finish();
      }
    } catch (...) {
      stream_.abandon();
      throw;
    }
    batch.time.ms = now_ms() - batch.time.start_ms;
    return batch;
  }

 private:
  // Left out, an image is tried again later on its own, and cannot fail its neighbours.
  template <class Work>
  static void unless_out_of_memory(const Work& work) {
    try {
      work();
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kOutOfMemory) throw;
    }
  }

  void decode_files(std::span<const Source* const> sources, Batch& batch) {
    if (std::ranges::all_of(sources, &Source::mosaic)) return;
    stream_.begin_stage("decode");
    std::vector<Decoding> files;
    std::vector<Member> members;
    for (std::size_t i = 0; i < sources.size(); ++i) {
      const Source& source = *sources[i];
      if (source.mosaic != nullptr || !has_room_for(source)) continue;
      // nvJPEG would copy any other memory itself, under a lock that all decoders share.
      const std::optional<PlainJpeg> jpeg =
          as_plain_jpeg(stream_.pin(source.bytes), JpegCheck::kMarkers);
      if (!jpeg || !is_supported(*jpeg)) continue;
      unless_out_of_memory([&] {
        Member member{i, source.orientation, stream_.allocate(source.shape)};
        files.push_back(prepare(*jpeg));
        members.push_back(std::move(member));
      });
    }
    // A batch has one status, so after a failure each image is tried alone.
    const bool took_all = submit(files);
    for (std::size_t i = 0; i < files.size(); ++i) {
      if (!took_all && (files.size() == 1 || !submit({&files[i], 1}))) continue;
      planes_to_image(stream_, files[i].planes, members[i].orientation, *members[i].image);
      batch.images[members[i].position] = std::move(members[i].image);
    }
    stream_.finish();
  }

  // Queues it. Null if it declines.
  DeviceImagePtr decode_mosaic(const Source& source) {
    if (!has_room_for(source)) return nullptr;
    const Mosaic& mosaic = *source.mosaic;
    const Shape& tile = mosaic.tiling.tile;
    DeviceImagePtr image = stream_.allocate(source.shape);
    std::vector<Decoding> strips;
    std::vector<JpegPlanes> cells(std::size_t{1} * mosaic.columns * mosaic.rows);
    for (const Mosaic::Strip& strip : mosaic.strips) {
      const auto tiles = static_cast<int>(strip.cells.size());
      const PlainJpeg jpeg{strip.file,
                           {tile.type, tile.width, tiles * tile.height, tile.channels},
                           mosaic.tiling.subsampling};
      if (!is_supported(jpeg)) return nullptr;
      const JpegPlanes& planes = strips.emplace_back(prepare(jpeg)).planes;
      for (int i = 0; i < tiles; ++i) cells[strip.cells[i]] = tile_of(planes, i, tiles);
    }
    // nvJPEG keeps buffers for each file of its largest batch, so none is more than a round.
    for (std::size_t first = 0; first < strips.size(); first += engines_) {
      if (first > 0) {
        stream_.finish();
        stream_.begin_stage("decode");
      }
      if (!submit(std::span(strips).subspan(first, std::min(engines_, strips.size() - first))))
        return nullptr;
    }
    tiles_to_image(stream_, mosaic, cells, *image);
    return image;
  }

  // Images that only wait for a lane must leave memory for the requests that are running.
  [[nodiscard]] bool has_room_for(const Source& source) const {
    return pool_.used_bytes() + 2 * source.shape.bytes() <= pool_.budget_bytes() / 2;
  }

  // The full parse finds damage that would upset the hardware, which the header's alone misses.
  bool is_supported(const PlainJpeg& jpeg) {
    int unsupported = 1;
    return slot_bytes(jpeg) <= bytes_per_slot_ &&
           nvjpegJpegStreamParse(handle_, data_of(jpeg), jpeg.bytes.size(), 0, 0, parsed_.get()) ==
               NVJPEG_STATUS_SUCCESS &&
           nvjpegDecodeBatchedSupported(handle_, parsed_.get(), &unsupported) ==
               NVJPEG_STATUS_SUCCESS &&
           unsupported == 0;
  }

  Decoding prepare(const PlainJpeg& jpeg) {
    // Every plane has room for whole blocks.
    const auto layout = [&](Subsampling by) {
      const int width = divide_up(jpeg.stored.width, by.x);
      return Rows<std::uint8_t>{nullptr, round_up<std::size_t>(width, 64), width,
                                divide_up(jpeg.stored.height, by.y)};
    };
    const auto size = [](const Rows<std::uint8_t>& plane) {
      return plane.stride * round_up(plane.height, 16);
    };
    JpegPlanes planes{layout({1, 1}), layout(jpeg.subsampling), layout(jpeg.subsampling),
                      jpeg.subsampling};
    DeviceBuffer memory = stream_.allocate(size(planes.luma) + 2 * size(planes.blue));
    planes.luma.first = memory.as<std::uint8_t>();
    planes.blue.first = planes.luma.first + size(planes.luma);
    planes.red.first = planes.blue.first + size(planes.blue);
    return {jpeg, std::move(memory), planes};
  }

  // Queues the decoding. False if nvJPEG refuses.
  bool submit(std::span<const Decoding> batch) {
    if (batch.empty()) return true;
    std::vector<const unsigned char*> files;
    std::vector<std::size_t> sizes;
    std::vector<nvjpegImage_t> outputs;
    for (const auto& [jpeg, memory, planes] : batch) {
      files.push_back(data_of(jpeg));
      sizes.push_back(jpeg.bytes.size());
      outputs.push_back({{planes.luma.first, planes.blue.first, planes.red.first},
                         {planes.luma.stride, planes.blue.stride, planes.red.stride}});
    }
    // Initialising costs microseconds, and is needed after a failure or a change of size.
    return nvjpegDecodeBatchedInitialize(handle_, state_.get(), static_cast<int>(batch.size()), 1,
                                         NVJPEG_OUTPUT_YUV) == NVJPEG_STATUS_SUCCESS &&
           nvjpegDecodeBatched(handle_, state_.get(), files.data(), sizes.data(), outputs.data(),
                               stream_.get()) == NVJPEG_STATUS_SUCCESS;
  }

  const MemoryPool& pool_;
  nvjpegHandle_t handle_;
  std::size_t engines_;
  std::uint64_t bytes_per_slot_;
  Stream stream_;
  Owned<nvjpegJpegState_t, nvjpegJpegStateDestroy> state_;
  Owned<nvjpegJpegStream_t, nvjpegJpegStreamDestroy> parsed_;
};

}  // namespace

HardwareJpeg::HardwareJpeg(Device& device, int decoders) : device_(device) {
  device.make_current();
  nvjpegHandle_t handle = nullptr;
  const nvjpegStatus_t status =
      nvjpegCreateEx(NVJPEG_BACKEND_HARDWARE, nullptr, nullptr, 0, &handle);
  if (status == NVJPEG_STATUS_ARCH_MISMATCH) {
    throw Error(ErrorCode::kNotOffered, "this GPU has no JPEG engines");
  }
  check(status, "opening the JPEG engines");
  handle_.reset(handle);
  unsigned units = 0;
  unsigned cores_in_unit = 0;
  check(nvjpegGetHardwareDecoderInfo(handle, &units, &cores_in_unit), "counting the JPEG engines");
  engines_ = std::max(1U, units * cores_in_unit);
  bytes_per_slot_ = device.jpeg_bytes() / engines_ / decoders;
}

bool HardwareJpeg::suits(const Source& source) {
  return source.mosaic != nullptr ||
         (source.format == Format::kJpeg &&
          std::min(source.shape.width, source.shape.height) >= kSmallestSide);
}

std::unique_ptr<BatchDecoder> HardwareJpeg::make_decoder() const {
  return std::make_unique<HardwareDecoder>(device_, handle_.get(), engines_, bytes_per_slot_);
}

}  // namespace cytomill::gpu
