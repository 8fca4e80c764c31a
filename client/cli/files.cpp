#include "client/cli/files.h"

#include <fmt/core.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <memory>
#include <regex>
#include <system_error>
#include <utility>

#include "core/base/mapped_file.h"

namespace cytomill::cli {
namespace {

struct Close {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, Close>;

std::system_error failure(const char* action, const std::filesystem::path& path) {
  const int cause = errno;
  return {cause, std::generic_category(), fmt::format("cannot {} {}", action, path.string())};
}

std::string partial_name() {
  static std::atomic<unsigned> writes = 0;
  return fmt::format(".cytomill-{}-{}.partial", getpid(), writes++);
}

}  // namespace

std::string read_file(const std::filesystem::path& path) {
  const File file(std::fopen(path.c_str(), "rbe"));
  if (!file) throw failure("read", path);
  // A pipe has no size, so this is only a hint. With a byte to spare, the first read finds the end.
  std::error_code no_size;
  const std::uintmax_t hint = std::filesystem::file_size(path, no_size);
  std::string contents(no_size ? BUFSIZ : hint + 1, '\0');
  std::size_t size = 0;
  while ((size += std::fread(&contents[size], 1, contents.size() - size, file.get())) ==
         contents.size())
    contents.resize(2 * size);
  if (std::ferror(file.get()) != 0) throw failure("read", path);
  contents.resize(size);
  return contents;
}

void write_file(const std::filesystem::path& path, std::string_view contents) {
  PartialFile file(path);
  file.append(contents);
  file.commit();
}

bool have_same_bytes(const std::filesystem::path& one, const std::filesystem::path& other) {
  try {
    return std::filesystem::is_regular_file(other) &&
           MappedFile(one).bytes() == MappedFile(other).bytes();
  } catch (const std::system_error&) {
    return false;
  }
}

PartialFile::PartialFile(std::filesystem::path destination)
    : destination_(std::move(destination)),
      path_(destination_.parent_path() / partial_name()),
      file_(std::fopen(path_.c_str(), "wbe")) {
  if (file_ == nullptr) throw failure("write", destination_);
}

PartialFile::~PartialFile() {
  if (file_ != nullptr) std::fclose(file_);
  if (!path_.empty()) std::remove(path_.c_str());
}

void PartialFile::append(std::string_view contents) {
  if (std::fwrite(contents.data(), 1, contents.size(), file_) != contents.size())
    throw failure("write", destination_);
}

void PartialFile::close() {
  if (file_ != nullptr && std::fclose(std::exchange(file_, nullptr)) != 0)
    throw failure("write", destination_);
}

void PartialFile::commit() {
  close();
  if (std::rename(path_.c_str(), destination_.c_str()) != 0) throw failure("write", destination_);
  path_.clear();
}

bool is_abandoned_write(const std::string& name) {
  static const std::regex partial(R"(\.cytomill-(\d{1,9})-\d+\.partial)");
  std::smatch parts;
  if (!name.starts_with('.') || !std::regex_match(name, parts, partial)) return false;
  const pid_t writer = std::stoi(parts[1]);
  return writer == getpid() || (kill(writer, 0) != 0 && errno == ESRCH);
}

}  // namespace cytomill::cli
