#include "pipeline/execute/given_numbers.h"

#include <algorithm>
#include <utility>

#include "core/image/label_numbers.h"

namespace cytomill {

std::string GivenNumbers::take_from(Slot input, Image& labels) {
  std::vector<Label> numbers = numbers_in(labels);
  std::string warning = label_input_warning(numbers, count_runs(labels), labels.shape().pixels());
  if (has_gaps(numbers)) {
    replace_with_ranks(labels, numbers);
    numbers_[input] = std::move(numbers);
  }
  return warning;
}

void GivenNumbers::restate_range(Step& step) const {
  const std::span<const Label> numbers = numbers_of(step.operands.front().numbered_by);
  if (numbers.empty() || !step.arguments.has("label")) return;
  const Range asked = step.arguments.range("label");
  const auto as_double = [](Label number) -> double { return number; };
  const auto below = std::ranges::lower_bound(numbers, asked.low, {}, as_double) - numbers.begin();
  const auto up_to = std::ranges::upper_bound(numbers, asked.high, {}, as_double) - numbers.begin();
  step.arguments.set("label", Range{static_cast<double>(below + 1), static_cast<double>(up_to)},
                     true);
}

void GivenNumbers::restate_entries(Step& step) const {
  const std::span<const Label> numbers = numbers_of(step.operands.front().numbered_by);
  if (numbers.empty()) return;
  std::erase_if(step.object_entries, [&](const ObjectEntry& object) {
    return !std::ranges::binary_search(numbers, object.label);
  });
  for (ObjectEntry& object : step.object_entries) object.label = rank_of(object.label, numbers);
}

void GivenNumbers::restore(std::optional<Slot> input, Image& labels) const {
  // Not in place, because two outputs may share their pixels.
  if (const auto numbers = numbers_of(input); !numbers.empty())
    labels = with_numbers(labels, numbers);
}

void GivenNumbers::restore(const Step& step, Table& table) const {
  const auto restore_column = [&](Role role, std::optional<std::size_t> operand) {
    const std::span<const Label> numbers =
        numbers_of(operand ? step.operands[*operand].numbered_by : std::nullopt);
    if (numbers.empty()) return;
    for (std::int64_t& label : table.cells<std::int64_t>(role)) {
      if (label != 0) label = numbers[label - 1];
    }
  };
  restore_column(Role::kLabel, step.keeps_numbers_of());
  restore_column(Role::kParent, step.operand_index("parent"));
}

void GivenNumbers::restore(const Step& step, Partial& partial) const {
  const std::span<const Label> numbers = numbers_of(step.operands.front().numbered_by);
  auto* runs = std::get_if<std::vector<Run>>(&partial);
  if (runs == nullptr || numbers.empty()) return;
  for (Run& run : *runs) run.label = numbers[run.label - 1];
}

std::span<const Label> GivenNumbers::numbers_of(std::optional<Slot> input) const {
  const auto found = input ? numbers_.find(*input) : numbers_.end();
  if (found == numbers_.end()) return {};
  return found->second;
}

}  // namespace cytomill
