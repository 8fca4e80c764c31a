#include "gpu/runtime/shelving.h"

#include <memory>

namespace cytomill::gpu {
namespace {

// An image's pixels in the pool, which belong to no stream. Each request that uses them holds them
// until it has ended, so no work is queued on them when they are freed.
class PooledPixels final : public BackendValue {
 public:
  PooledPixels(MemoryPool& pool, std::size_t bytes, cudaStream_t stream)
      : pool_(pool), bytes_(bytes), memory_(pool.allocate(bytes, stream)) {}
  PooledPixels(const PooledPixels&) = delete;
  PooledPixels& operator=(const PooledPixels&) = delete;
  ~PooledPixels() override { pool_.release(memory_, bytes_, nullptr); }

  [[nodiscard]] std::byte* data() const { return static_cast<std::byte*>(memory_); }

 private:
  MemoryPool& pool_;
  std::size_t bytes_;
  void* memory_;
};

// How many bytes into an image of `area` the top left pixel of `part` is.
std::size_t offset_of(const Rect& part, const Rect& area, const Shape& kind) {
  const Rect before = {area.left, area.top, part.left, part.top};
  return before.height() * area.shape(kind).stride() + before.shape(kind).row_bytes();
}

}  // namespace

ShelvedImage shelve(Stream& stream, Device& device, const DeviceImage& image) {
  const std::size_t bytes = image.shape.bytes();
  if (!device.shelf().has_room(bytes)) return {};
  stream.begin_stage("shelf");
  std::shared_ptr<PooledPixels> pixels;
  try {
    pixels = std::make_shared<PooledPixels>(device.pool(), bytes, stream.get());
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kOutOfMemory) throw;
    return {};
  }
  stream.keep_until_end(pixels);
  stream.copy({pixels->data(), image.buffer.as<void>(), bytes});
  return device.shelf().put(pixels, bytes);
}

DeviceImagePtr assemble(Stream& stream, const Mosaic& mosaic) {
  stream.begin_stage("shelf");
  const Rect whole = Rect::of(mosaic.shape);
  DeviceImagePtr image = stream.allocate_zeros(mosaic.shape);
  for (const auto& [pixels, area] : mosaic.pieces) {
    const Rect part = area.within(whole);
    stream.keep_until_end(pixels);
    stream.copy({.to = image->buffer.as<std::byte>() + offset_of(part, whole, mosaic.shape),
                 .from = dynamic_cast<const PooledPixels&>(*pixels).data() +
                         offset_of(part, area, mosaic.shape),
                 .row_bytes = part.shape(mosaic.shape).row_bytes(),
                 .rows = static_cast<std::size_t>(part.height()),
                 .to_stride = mosaic.shape.stride(),
                 .from_stride = area.shape(mosaic.shape).stride()});
  }
  return image;
}

}  // namespace cytomill::gpu
