#pragma once

// Printing what a load test measured.

#include <string>

#include "loadtest/recorder.h"

namespace cytomill::loadtest {

std::string text_report(const Measurements& measured);
std::string json_report(const Measurements& measured);

// The stages that ran on lanes and batch decoders, in the Trace Event format that Perfetto opens.
std::string timeline_json(const Measurements& measured);

}  // namespace cytomill::loadtest
