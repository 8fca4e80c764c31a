#include "gpu/codec/jpeg_decoder.h"

#include <algorithm>
#include <bit>
#include <optional>
#include <utility>
#include <vector>

#include "codec/jpeg/parallel/packer.h"
#include "gpu/codec/jpeg_kernels.h"
#include "gpu/runtime/stream.h"

namespace cytomill::gpu {
namespace {

// Smaller images decode faster on the CPU.
constexpr int kSmallestSide = 32;
// More fields than this gain nothing by sharing launches, and the first would wait for the last.
constexpr std::size_t kMostRequests = 16;
// Pictures share launches only up to this much working memory. A larger one goes alone.
constexpr std::uint64_t kMostSharedBytes = std::uint64_t{128} << 20;

// One of the sources, on its way through the kernels.
struct Member {
  jpeg::Candidate candidate;
  DeviceImagePtr image;
  BackendValuePtr* result;
};

// The pool keeps a freed block for the next call of the same size, so sizes are rounded up to a few
// in each doubling.
std::size_t pooled_size(std::size_t bytes) {
  return round_up(bytes, std::max<std::size_t>(std::bit_floor(bytes) / 4, 1 << 16));
}

class JpegDecoder final : public BatchDecoder {
 public:
  explicit JpegDecoder(Device& device) : pool_(device.pool()), stream_(device) {}

  [[nodiscard]] std::string_view name() const override { return "cytomill-gpu"; }

  [[nodiscard]] std::size_t batch_size(std::size_t waiting) const override {
    return std::min(waiting, kMostRequests);
  }

  Batch decode(std::span<const Source* const> sources) override {
    Batch batch{std::vector<BackendValuePtr>(sources.size()), {"decode", now_ms()}};
    try {
      for (std::size_t next = 0; next < sources.size();) {
        stream_.begin_stage("decode");
        std::vector<Member> members = take(sources, batch.images, next);
        decode_together(members);
      }
    } catch (...) {
      stream_.abandon();
      throw;
    }
    batch.time.ms = now_ms() - batch.time.start_ms;
    return batch;
  }

 private:
  // Takes the sources from `next` on that can share launches, and moves `next` past them.
  std::vector<Member> take(std::span<const Source* const> sources,
                           std::span<BackendValuePtr> results, std::size_t& next) {
    std::vector<Member> members;
    for (std::uint64_t working_bytes = 0; next < sources.size(); ++next) {
      const Source& source = *sources[next];
      const std::optional<jpeg::Candidate> candidate = jpeg::Candidate::of(source);
      if (!candidate) continue;
      const std::uint64_t together = working_bytes + candidate->working_bytes();
      const bool fits = has_room_for(together + source.shape.bytes());
      if (!members.empty() && (!fits || together > kMostSharedBytes)) break;
      if (!fits) continue;
      members.push_back({*candidate, stream_.allocate(source.shape), &results[next]});
      working_bytes = together;
    }
    return members;
  }

  // Images that only wait for a lane must leave memory for the requests that are running.
  [[nodiscard]] bool has_room_for(std::uint64_t bytes) const {
    return pool_.used_bytes() + bytes <= pool_.budget_bytes() / 2;
  }

  void decode_together(std::span<Member> members) {
    if (members.empty()) {
      stream_.finish();
      return;
    }
    jpeg::Packer packer;
    for (const Member& member : members)
      packer.add(member.candidate, member.image->rows<std::uint8_t>());
    std::byte* packed = stream_.staging(packer.most_input_bytes());
    const std::size_t input_bytes = packer.pack(packed);
    const auto scratch_at = round_up<std::size_t>(input_bytes, 256);
    std::optional<DeviceBuffer> memory =
        stream_.allocate(pooled_size(scratch_at + packer.scratch_bytes()));
    auto* input = memory->as<std::byte>();
    check(cudaMemcpyAsync(input, packed, input_bytes, cudaMemcpyHostToDevice, stream_.get()),
          "uploading JPEG files");
    const jpeg::Batch batch = packer.place(input, input + scratch_at);
    decode_jpeg_batch(stream_, batch);
    const auto read = stream_.read_back(batch.is_irregular, members.size() * sizeof(std::uint32_t));
    memory.reset();
    stream_.finish();
    const auto* is_irregular = static_cast<const std::uint32_t*>(read());
    for (Member& member : members) {
      if (*is_irregular++ != 0) continue;
      member.image->buffer.detach();
      *member.result = std::move(member.image);
    }
  }

  const MemoryPool& pool_;
  Stream stream_;
};

}  // namespace

bool suits_jpeg_decoder(const Source& source) {
  return source.jpeg_tiles != nullptr ||
         (source.format == Format::kJpeg &&
          std::min(source.shape.width, source.shape.height) >= kSmallestSide);
}

std::unique_ptr<BatchDecoder> make_jpeg_decoder(Device& device) {
  return std::make_unique<JpegDecoder>(device);
}

}  // namespace cytomill::gpu
