#include "tests/unit/support/test_catalogue.h"

#include <utility>

#include "pipeline/language/parser.h"

namespace cytomill::test {
namespace {

StepSpec made_up(const std::string& name, Accepts accepts, Type result,
                 std::vector<ParameterSpec> parameters) {
  return {.name = name,
          .family = "test",
          .help = "",
          .accepts = std::move(accepts),
          .parameters = std::move(parameters),
          .values = {{"count", ""}},
          .result =
              [result](const Shape& input, const Arguments&) {
                return result == Type::kTable ? Shape{result} : input.plane(result);
              },
          .tiling = Tiling::whole_image(),
          .examples = {}};
}

std::vector<StepSpec> make_steps() {
  using Kind = ParameterKind;
  std::vector<StepSpec> steps(catalogue().begin(), catalogue().end());
  steps.push_back(
      made_up("probe", Accepts::any_image(), Type::kF32,
              {{.name = "n", .kind = Kind::kInteger, .help = "", .limits = {-10, 10}},
               {.name = "x", .help = ""},
               {.name = "span", .kind = Kind::kRange, .help = ""},
               {.name = "grid", .kind = Kind::kMatrix, .help = ""},
               {.name = "on", .kind = Kind::kFlag, .help = "", .default_value = "false"},
               {.name = "ways", .kind = Kind::kChoice, .help = "", .choices = {"4", "8"}}}));
  steps.push_back(made_up("number_objects", Accepts::mask(), Type::kLabels, {}));
  steps.push_back(made_up("tabulate", Accepts::labels(), Type::kTable,
                          {{.name = "intensity",
                            .kind = Kind::kResult,
                            .help = "",
                            .required = true,
                            .accepts = Accepts::any_image()}}));
  return steps;
}

}  // namespace

Program compile_text(const std::string& text, const CompileOptions& options) {
  static const std::vector<StepSpec> steps = make_steps();
  return compile(parse_pipeline(text), options, steps);
}

}  // namespace cytomill::test
