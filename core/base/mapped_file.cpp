#include "core/base/mapped_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

namespace cytomill {

MappedFile::MappedFile(const std::filesystem::path& path, bool writable)
    : size_(std::filesystem::file_size(path)) {
  if (size_ == 0) return;
  const int file = open(path.c_str(), (writable ? O_RDWR : O_RDONLY) | O_CLOEXEC);
  void* start =
      file < 0 ? MAP_FAILED
               : mmap(nullptr, size_, PROT_READ | (writable ? PROT_WRITE : 0), MAP_SHARED, file, 0);
  const int cause = errno;
  if (file >= 0) close(file);
  if (start == MAP_FAILED) {
    throw std::system_error(cause, std::generic_category(), "cannot read " + path.string());
  }
  data_ = static_cast<char*>(start);
}

MappedFile::~MappedFile() {
  if (data_ != nullptr) munmap(data_, size_);
}

void MappedFile::release_pages() const {
  if (data_ != nullptr) madvise(data_, size_, MADV_DONTNEED);
}

}  // namespace cytomill
