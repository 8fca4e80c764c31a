#pragma once

// The clock that all timings are taken on.

#include <string>

namespace cytomill {

// Milliseconds on a steady clock that all threads share, from an arbitrary start.
double now_ms();

// The processor time that this thread has used, in milliseconds.
double thread_cpu_ms();

struct StageTime {
  std::string name;
  double start_ms = 0;  // On the clock of now_ms().
  double ms = 0;
  std::string worker{};  // The lane or batch decoder that ran the stage, if one did.
};

}  // namespace cytomill
