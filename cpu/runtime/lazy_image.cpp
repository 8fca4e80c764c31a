#include "cpu/runtime/lazy_image.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "cpu/kernels/words.h"

namespace cytomill::cpu {
namespace {

class StoredRows final : public RowStream {
 public:
  explicit StoredRows(std::shared_ptr<const Image> image) : image_(std::move(image)) {}

  const void* row(int y, void* /*room*/) override { return image_->row<std::byte>(y); }

 private:
  std::shared_ptr<const Image> image_;
};

class MappedRows final : public RowStream {
 public:
  MappedRows(const LazyImage& input, RowMap map) : input_(input), map_(std::move(map)) {}

  const void* row(int y, void* buffer) override {
    map_(input_.row(y), buffer);
    return buffer;
  }

 private:
  RowReader input_;
  RowMap map_;
};

class MappedRowPairs final : public RowStream {
 public:
  MappedRowPairs(const LazyImage& input, const LazyImage& other, RowPairMap map)
      : input_(input), other_(other), map_(std::move(map)) {}

  const void* row(int y, void* buffer) override {
    map_(input_.row(y), other_.row(y), buffer);
    return buffer;
  }

 private:
  RowReader input_;
  RowReader other_;
  RowPairMap map_;
};

std::size_t used_bytes(const Shape& shape) {
  return shape.type == Type::kMask ? word_count(shape.width) * sizeof(Word) : shape.row_bytes();
}

LazyImage in_memory(Workspace& workspace, const std::shared_ptr<const Image>& image) {
  return {&workspace,
          image->shape(),
          0,
          image->shape().pixels(),
          [image] { return std::make_unique<StoredRows>(image); },
          image};
}

}  // namespace

void RowStream::write_row(int y, void* buffer, const Shape& shape) {
  cancellation_point(shape.width);
  const void* found = row(y, buffer);
  if (found != buffer) std::memcpy(buffer, found, used_bytes(shape));
}

LazyImage view(Workspace& workspace, const Image& image) {
  return in_memory(workspace, {std::shared_ptr<void>(), &image});
}

Image compute(const LazyImage& lazy) {
  Image result = lazy.workspace->image(lazy.shape);
  const std::size_t used = used_bytes(lazy.shape);
  const std::size_t spare = lazy.shape.stride() - used;
  lazy.workspace->for_each(lazy.bands(), [&](Band band) {
    const std::unique_ptr<RowStream> stream = lazy.open();
    for (int y = band.first; y < band.end; ++y) {
      stream->write_row(y, result.row<std::byte>(y), lazy.shape);
      if (lazy.shape.type == Type::kMask) std::memset(result.row<std::byte>(y) + used, 0, spare);
    }
  });
  return result;
}

LazyImage stored(const LazyImage& lazy) {
  return lazy.image ? lazy : stored(*lazy.workspace, compute(lazy));
}

LazyImage stored(Workspace& workspace, Image image) {
  return in_memory(workspace, std::make_shared<const Image>(std::move(image)));
}

LazyImage map_rows(const LazyImage& input, const Shape& shape, const RowMap& map) {
  return filtered<MappedRows>(input, shape, 0, map);
}

LazyImage map_rows(const LazyImage& input, const LazyImage& other, const Shape& shape,
                   const RowPairMap& map) {
  return filtered<MappedRowPairs>(input, shape, std::max(other.halo - input.halo, 0), other, map);
}

}  // namespace cytomill::cpu
