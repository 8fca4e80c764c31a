#pragma once

#include <map>
#include <span>
#include <string>

#include "pipeline/backend.h"

namespace cytomill::reference {

struct Call {
  const Step& step;
  std::span<const Data* const> operands;

  [[nodiscard]] const Image& input() const { return std::get<Image>(*operands[0]); }
};

struct Outcome {
  Data result;
  std::map<std::string, double> values{};
};

// color.cpp
Outcome gray(const Call& call);
// filters.cpp
Outcome gaussian(const Call& call);
// edges.cpp
Outcome canny(const Call& call);

// masks.cpp: as Lane::convert.
Image convert(const Image& from, Type to);

}  // namespace cytomill::reference
