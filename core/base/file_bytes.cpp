#include "core/base/file_bytes.h"

#include <unistd.h>

#include <cerrno>

namespace cytomill {
namespace {

template <class Byte, class Move>
int move_all(Move move, int file, std::uint64_t offset, std::span<Byte> bytes) {
  for (std::size_t done = 0; done < bytes.size();) {
    const ssize_t count =
        move(file, &bytes[done], bytes.size() - done, static_cast<off_t>(offset + done));
    if (count == 0) return EIO;
    if (count < 0 && errno != EINTR) return errno;
    if (count > 0) done += count;
  }
  return 0;
}

}  // namespace

int read_at(int file, std::uint64_t offset, std::span<std::byte> bytes) {
  return move_all(pread, file, offset, bytes);
}

int write_at(int file, std::uint64_t offset, std::span<const std::byte> bytes) {
  return move_all(pwrite, file, offset, bytes);
}

}  // namespace cytomill
