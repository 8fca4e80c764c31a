#pragma once

// How a back end finds the function for a step. Each file in its steps/ folder lists its own steps,
// and cmake/step_files.cmake joins those lists, so a new step is registered where it is written.

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "pipeline/language/program.h"

namespace cytomill {

// `Entry` is the back end's own, and has the step's `name`.
template <class Entry>
class StepTable {
 public:
  explicit StepTable(const std::vector<std::vector<Entry>>& files) {
    for (const std::vector<Entry>& file : files) {
      for (const Entry& entry : file) {
        if (!entries_.emplace(entry.name, entry).second)
          throw Error(ErrorCode::kInternal, std::string(entry.name) + " is listed twice");
      }
    }
  }

  // Null if the back end has no function for that step.
  [[nodiscard]] const Entry* find(const Step& step) const {
    const auto found = entries_.find(step.spec->name);
    return found != entries_.end() ? &found->second : nullptr;
  }

  [[nodiscard]] const Entry& at(const Step& step) const {
    if (const Entry* entry = find(step)) return *entry;
    throw Error(ErrorCode::kInternal, "this back end has no function for " + step.spec->name);
  }

  [[nodiscard]] std::vector<std::string> names() const {
    std::vector<std::string> listed;
    listed.reserve(entries_.size());
    for (const auto& entry : entries_) listed.emplace_back(entry.first);
    return listed;
  }

 private:
  std::map<std::string_view, Entry> entries_;
};

}  // namespace cytomill
