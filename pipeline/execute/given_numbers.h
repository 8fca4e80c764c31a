#pragma once

// Back ends see the labels of an input as ranks (core/image/label_numbers.h). This class keeps the
// numbers that the objects came with, and gives them back to the results.

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "pipeline/execute/backend.h"

namespace cytomill {

class GivenNumbers {
 public:
  // Replaces an input's numbers with ranks. Returns a warning, or an empty string.
  std::string take_from(Slot input, Image& labels);

  // Restates a step's range of labels, as in `filter label=5..9`, as a range of ranks.
  void restate_range(Step& step) const;

  // Restates the objects' numbers in a step's entries as ranks, and drops those that it lacks.
  void restate_entries(Step& step) const;

  // Gives that input's numbers back to labels that have its objects' ranks.
  void restore(std::optional<Slot> input, Image& labels) const;
  // Gives their numbers back to the objects and parents in a table that a back end made.
  void restore(const Step& step, Table& table) const;
  // The same for a tile's runs. The labels of its other partial results have no gaps to begin with.
  void restore(const Step& step, Partial& partial) const;

 private:
  // An input's numbers, by rank less 1. Empty where ranks and numbers are the same.
  [[nodiscard]] std::span<const Label> numbers_of(std::optional<Slot> input) const;

  std::map<Slot, std::vector<Label>> numbers_;
};

}  // namespace cytomill
