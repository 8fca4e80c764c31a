#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <vector>

#include "pipeline/language/syntax.h"

namespace cytomill {

// Parameter names and their values, as text.
using Overrides = std::map<std::string, std::string>;

// A pipeline's $parameters, with a request's overrides applied. Names match in any letter case.
class Parameters {
 public:
  // Refuses an override that names no parameter, and a required parameter that has none.
  Parameters(const std::vector<ParameterSyntax>& declared, const Overrides& overrides);

  // `value` with every $parameter replaced. A lone $name takes that parameter's form, whatever it
  // is.
  ValueSyntax fill_in(ValueSyntax value);

 private:
  [[nodiscard]] const ValueSyntax& value_of(const std::string& name) const;
  void fill_in(Expression& expression) const;
  ValueSyntax constant(const ValueSyntax& written);

  std::map<std::string, ValueSyntax> values_;  // Each number in them is a single term.
  std::size_t terms_ = 0;
};

}  // namespace cytomill
