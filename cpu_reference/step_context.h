#pragma once

#include <map>
#include <span>
#include <string>

#include "pipeline/execute/backend.h"

namespace cytomill::reference {

// What a step's function is given.
struct StepContext {
  const Step& step;
  std::span<const Data* const> operands;

  [[nodiscard]] const Image& input() const { return std::get<Image>(*operands[0]); }
  // The step's second operand, or null.
  [[nodiscard]] const Image* other() const {
    return operands.size() > 1 ? &std::get<Image>(*operands[1]) : nullptr;
  }
  // Null if that parameter was not given.
  [[nodiscard]] const Image* operand(std::string_view parameter) const {
    const std::optional<std::size_t> index = step.operand_index(parameter);
    return index ? &std::get<Image>(*operands[*index]) : nullptr;
  }
};

// A step's result, and its values by their keys.
struct Outcome {
  Data result;
  std::map<std::string, double> values{};
};

}  // namespace cytomill::reference
