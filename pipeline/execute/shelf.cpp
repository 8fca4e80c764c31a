#include "pipeline/execute/shelf.h"

namespace cytomill {

bool Shelf::has_room(std::uint64_t bytes) const {
  const std::scoped_lock lock(mutex_);
  return bytes <= capacity_bytes_ - used_bytes_;
}

ShelvedImage Shelf::put(const SharedValue& image, std::uint64_t bytes) {
  ShelvedImage shelved;
  const std::scoped_lock lock(mutex_);
  if (bytes > capacity_bytes_ - used_bytes_) return shelved;
  entries_.emplace(next_key_, Entry{image, bytes});
  used_bytes_ += bytes;
  shelved.image_ = image;
  shelved.place_ = {this, {next_key_++}};
  return shelved;
}

void Shelf::clear() {
  const std::scoped_lock lock(mutex_);
  entries_.clear();
  used_bytes_ = 0;
}

void ShelvedImage::Leave::operator()(Shelf* shelf) const {
  const std::scoped_lock lock(shelf->mutex_);
  if (const auto entry = shelf->entries_.extract(key)) shelf->used_bytes_ -= entry.mapped().bytes;
}

}  // namespace cytomill
