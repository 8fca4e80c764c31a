#pragma once

// What each file in steps/ includes to list its steps. Point steps need no entry, and the reference
// runs any other step that has none.

#include <string_view>
#include <variant>
#include <vector>

#include "cpu/runtime/scratch.h"
#include "cpu/shared.h"

namespace cytomill::cpu {

// Whether a step can join the stage before it, which it can if it reads each row of its input once.
enum class Reads : std::uint8_t { kRowsOnce, kWholeImage };

struct StepEntry {
  // A function that gives its result row by row lets later steps join its stage.
  using ByRows = LazyOutcome (*)(const StepContext&);
  using Whole = Outcome (*)(const StepContext&);

  std::string_view name;
  std::variant<ByRows, Whole> run;
  Reads reads;
  // Null for a step that holds only a few rows.
  BandScratch (*scratch)(const Step&) = nullptr;
};

}  // namespace cytomill::cpu

#include "cpu/step_files.h"
