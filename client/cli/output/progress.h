#pragma once

#include <cstddef>
#include <mutex>
#include <string>

namespace cytomill::cli {

// A text for the terminal, with a question mark for each control character.
std::string printable(std::string text);

// A progress bar on standard error, drawn only if that is a terminal. Thread-safe.
class Progress {
 public:
  explicit Progress(std::size_t total);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() { erase(); }

  void advance();
  // Shows how far a long input has got, until the text is empty. With no terminal, that is a line
  // now and then.
  void show_part(const std::string& text, double fraction);
  // Prints a line above the bar, with any control characters made harmless.
  void note(const std::string& line);
  // Prints a line in the same way, from code that has no bar at hand. Any bar comes back when it
  // next moves.
  static void print_line(const std::string& line);

 private:
  void draw();
  void erase() const;

  bool on_terminal_;
  std::size_t total_;
  double start_ms_;
  std::mutex mutex_;
  std::size_t done_ = 0;
  double drawn_ms_ = 0;
  std::string part_;
  double part_fraction_ = 0;
};

}  // namespace cytomill::cli
