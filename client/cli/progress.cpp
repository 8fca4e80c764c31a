#include "client/cli/progress.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "core/clock.h"

namespace cytomill::cli {

Progress::Progress(std::size_t total)
    : on_terminal_(isatty(STDERR_FILENO) == 1), total_(total), start_ms_(now_ms()) {
  draw();
}

void Progress::advance() {
  constexpr double kRedrawMs = 100;
  const std::scoped_lock lock(mutex_);
  ++done_;
  if (now_ms() - drawn_ms_ >= kRedrawMs) draw();
}

void Progress::note(const std::string& line) {
  std::string shown = line;
  std::ranges::replace_if(shown, [](unsigned char c) { return c < ' ' || c == 0x7F; }, '?');
  const std::scoped_lock lock(mutex_);
  erase();
  fmt::print(stderr, "{}\n", shown);
  draw();
}

void Progress::draw() {
  constexpr std::size_t kWidth = 30;
  drawn_ms_ = now_ms();
  if (!on_terminal_) return;
  std::string line = fmt::format("\r[{:<{}}] {}/{}", std::string(kWidth * done_ / total_, '='),
                                 kWidth, done_, total_);
  if (done_ > 0) {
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
