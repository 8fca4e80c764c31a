#pragma once

#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>

#include "core/math/histogram.h"
#include "cpu/runtime/lazy_image.h"
#include "cpu_reference/step_context.h"

namespace cytomill::cpu {

using reference::Outcome;

// What a step's function is given.
struct StepContext {
  const Step& step;
  LazyImage input;
  std::span<const Data* const> others;  // The operands after the main input.

  [[nodiscard]] Workspace& workspace() const { return *input.workspace; }
  // The input as a whole image, which only a step that starts its stage has.
  [[nodiscard]] const Image& image() const { return *input.image; }
  // The step's second operand, or null.
  [[nodiscard]] const Image* other() const {
    return others.empty() ? nullptr : &std::get<Image>(*others[0]);
  }
  // Null if that parameter was not given.
  [[nodiscard]] const Image* operand(std::string_view parameter) const {
    const std::optional<std::size_t> index = step.operand_index(parameter);
    return index ? &std::get<Image>(*others[*index - 1]) : nullptr;
  }
};

// The outcome of a step whose result later steps can read row by row.
struct LazyOutcome {
  LazyImage result;
  std::map<std::string, double> values{};
};

}  // namespace cytomill::cpu
