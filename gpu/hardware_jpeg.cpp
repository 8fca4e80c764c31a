#include "gpu/hardware_jpeg.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "codec/jpeg.h"
#include "gpu/jpeg_color.h"
#include "gpu/stream.h"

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

// One image of a batch.
struct Member {
  std::size_t position;  // Among the batch's sources.
  int orientation;
  PlainJpeg jpeg;
  DeviceBuffer plane_memory;
  JpegPlanes planes;
  DeviceImagePtr image;
};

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
    Batch batch{std::vector<ResidentPtr>(sources.size()), {}};
    std::vector<Member> members;
    try {
      stream_.begin_stage("decode");
      for (std::size_t i = 0; i < sources.size(); ++i) enrol(*sources[i], i, members);
      // A batch has one status, so after a failure each image is tried alone.
      if (!submit(members)) {
        for (Member& member : members) {
          if (members.size() == 1 || !submit({&member, 1})) member.image.reset();
        }
      }
      batch.time = stream_.finish().front();
    } catch (...) {
      stream_.abandon();
      throw;
    }
    for (Member& member : members) batch.images[member.position] = std::move(member.image);
    return batch;
  }

 private:
  void enrol(const Source& source, std::size_t position, std::vector<Member>& members) {
    // Images that only wait for a lane must leave memory for the requests that are running.
    if (pool_.used_bytes() + 2 * source.shape.bytes() > pool_.budget_bytes() / 2) return;
    // nvJPEG would copy any other memory itself, under a lock that all decoders share. The copy
    // also brings the file into this core's cache, for the checks.
    const std::optional<PlainJpeg> jpeg = as_plain_jpeg(stream_.pin(source.bytes));
    if (!jpeg || slot_bytes(*jpeg) > bytes_per_slot_ || !is_supported(*jpeg)) return;
    try {
      members.push_back(make_member(source, *jpeg, position));
    } catch (const Error& error) {
      // Left out, this image is tried again later on its own, and cannot fail its neighbours.
      if (error.code() != ErrorCode::kOutOfMemory) throw;
    }
  }

  // The full parse finds damage that would upset the hardware, which the header's alone misses.
  bool is_supported(const PlainJpeg& jpeg) {
    int unsupported = 1;
    return nvjpegJpegStreamParse(handle_, data_of(jpeg), jpeg.bytes.size(), 0, 0, parsed_.get()) ==
               NVJPEG_STATUS_SUCCESS &&
           nvjpegDecodeBatchedSupported(handle_, parsed_.get(), &unsupported) ==
               NVJPEG_STATUS_SUCCESS &&
           unsupported == 0;
  }

  Member make_member(const Source& source, const PlainJpeg& jpeg, std::size_t position) {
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
    return {position, source.orientation,
            jpeg,     std::move(memory),
            planes,   stream_.allocate(source.shape)};
  }

  // Queues the decoding and the colour conversion. False if nvJPEG refuses.
  bool submit(std::span<Member> members) {
    if (members.empty()) return true;
    std::vector<const unsigned char*> files;
    std::vector<std::size_t> sizes;
    std::vector<nvjpegImage_t> outputs;
    for (const Member& member : members) {
      const JpegPlanes& planes = member.planes;
      files.push_back(data_of(member.jpeg));
      sizes.push_back(member.jpeg.bytes.size());
      outputs.push_back({{planes.luma.first, planes.blue.first, planes.red.first},
                         {planes.luma.stride, planes.blue.stride, planes.red.stride}});
    }
    // Initialising costs microseconds, and is needed after a failure or a change of size.
    if (nvjpegDecodeBatchedInitialize(handle_, state_.get(), static_cast<int>(members.size()), 1,
                                      NVJPEG_OUTPUT_YUV) != NVJPEG_STATUS_SUCCESS ||
        nvjpegDecodeBatched(handle_, state_.get(), files.data(), sizes.data(), outputs.data(),
                            stream_.get()) != NVJPEG_STATUS_SUCCESS) {
      return false;
    }
    for (const Member& member : members) {
      planes_to_image(stream_, member.planes, member.orientation, *member.image);
    }
    return true;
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
  return source.format == Format::kJpeg &&
         std::min(source.shape.width, source.shape.height) >= kSmallestSide;
}

std::unique_ptr<BatchDecoder> HardwareJpeg::make_decoder() const {
  return std::make_unique<HardwareDecoder>(device_, handle_.get(), engines_, bytes_per_slot_);
}

}  // namespace cytomill::gpu
