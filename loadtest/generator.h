#pragma once

// Sending requests at a chosen concurrency or rate.

#include <cstddef>
#include <functional>

#include "loadtest/recorder.h"

namespace cytomill::loadtest {

// How hard to load the server: either a concurrency or a rate.
struct Load {
  int concurrency = 0;  // Each reply triggers the next request.
  double rate = 0;      // Requests go out on a timetable, whatever the server does.
  double warmup_seconds = 1;
  double seconds = 10;
};

// Sends input number `input`, and calls `done` exactly once, from another thread.
using Send = std::function<void(std::size_t input, std::function<void(v1::ProcessResponse)> done)>;

// Sends the inputs in turn until the time is up, and returns when every request has its reply.
Measurements generate(const Load& load, std::size_t inputs, const Send& send);

}  // namespace cytomill::loadtest
