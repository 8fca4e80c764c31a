#include "client/cli/files.h"

#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <memory>
#include <regex>
#include <system_error>
#include <utility>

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
  std::string contents;
  // A pipe has no size, so this is only a hint.
  if (std::filesystem::is_regular_file(path)) contents.reserve(std::filesystem::file_size(path));
  std::array<char, 65536> block{};
  while (std::feof(file.get()) == 0) {
    const std::size_t count = std::fread(block.data(), 1, block.size(), file.get());
    if (std::ferror(file.get()) != 0) throw failure("read", path);
    contents.append(block.data(), count);
  }
  return contents;
}

void write_file(const std::filesystem::path& path, std::string_view contents) {
  PartialFile file(path);
  file.append(contents);
  file.commit();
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

void PartialFile::commit() {
  if (std::fclose(std::exchange(file_, nullptr)) != 0 ||
      std::rename(path_.c_str(), destination_.c_str()) != 0) {
    throw failure("write", destination_);
  }
  path_.clear();
}

void remove_abandoned_writes(const std::filesystem::path& folder) {
  static const std::regex partial(R"(\.cytomill-(\d{1,9})-\d+\.partial)");
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    const std::string name = entry.path().filename();
    std::smatch parts;
    if (std::regex_match(name, parts, partial) && kill(std::stoi(parts[1]), 0) != 0 &&
        errno == ESRCH) {
      std::remove(entry.path().c_str());
    }
  }
}

}  // namespace cytomill::cli
