#include "client/cli/output/progress.h"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "core/base/clock.h"

namespace cytomill::cli {
namespace {

constexpr double kRedrawMs = 100;

// A line that wrapped could not be erased. It loses its start, which is a file's name.
std::string fitted(const std::string& text, std::size_t used) {
  winsize size{};
  const std::size_t columns =
      ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
  return text.substr(text.size() - std::min(text.size(), columns - std::min(columns, used)));
}

}  // namespace

std::string printable(std::string text) {
  std::ranges::replace_if(text, [](unsigned char c) { return c < ' ' || c == 0x7F; }, '?');
  return text;
}

Progress::Progress(std::size_t total)
    : on_terminal_(isatty(STDERR_FILENO) == 1), total_(total), start_ms_(now_ms()) {
  draw();
}

void Progress::advance() {
  const std::scoped_lock lock(mutex_);
  ++done_;
  if (now_ms() - drawn_ms_ >= kRedrawMs) draw();
}

void Progress::show_part(const std::string& text, double fraction) {
  constexpr double kLogEveryMs = 10'000;
  const std::scoped_lock lock(mutex_);
  if (part_.empty() && !on_terminal_) drawn_ms_ = now_ms();
  part_ = printable(text);
  part_fraction_ = std::clamp(fraction, 0.0, 1.0);
  if (now_ms() - drawn_ms_ < (on_terminal_ ? kRedrawMs : kLogEveryMs)) return;
  if (!on_terminal_ && !part_.empty()) fmt::print(stderr, "{}\n", part_);
  draw();
}

void Progress::print_line(const std::string& line) {
  std::fputs(
      fmt::format("{}{}\n", isatty(STDERR_FILENO) == 1 ? "\r\x1B[K" : "", printable(line)).c_str(),
      stderr);
}

void Progress::note(const std::string& line) {
  const std::scoped_lock lock(mutex_);
  erase();
  fmt::print(stderr, "{}\n", printable(line));
  draw();
}

void Progress::draw() {
  constexpr int kWidth = 30;
  drawn_ms_ = now_ms();
  if (!on_terminal_) return;
  const auto filled =
      static_cast<std::size_t>(kWidth * (static_cast<double>(done_) + part_fraction_)) / total_;
  std::string line =
      fmt::format("\r[{:<{}}] {}/{}", std::string(filled, '='), kWidth, done_, total_);
  if (!part_.empty()) {
    line += "  " + fitted(part_, line.size() + 2);
  } else if (done_ > 0) {
    const double per_second = 1000 * static_cast<double>(done_) / (drawn_ms_ - start_ms_);
    line += fmt::format("  {:.1f} images/s  {:.0f} s left", per_second,
                        static_cast<double>(total_ - done_) / per_second);
  }
  fmt::print(stderr, "{}\x1B[K", line);
}

void Progress::erase() const {
  if (on_terminal_) std::fputs("\r\x1B[K", stderr);
}

}  // namespace cytomill::cli
