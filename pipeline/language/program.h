#pragma once

// A checked pipeline: every name looked up and every argument in range. It does not depend on the
// images yet.

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/image/orientation.h"
#include "core/image/shape.h"
#include "pipeline/language/parameters.h"
#include "pipeline/language/syntax.h"
#include "pipeline/limits.h"
#include "pipeline/steps/arguments.h"
#include "pipeline/steps/catalogue.h"

namespace cytomill {

namespace network {
struct Model;
class Models;
}  // namespace network
struct PartialRequest;

// A program's results are numbered: the inputs first, then one for each step.
using Slot = std::size_t;

struct Operand {
  Slot slot = 0;
  const ParameterSpec* parameter = nullptr;  // Null for the step's main input.
  Shape shape{};  // Set by the planner: as the step reads it, after any conversion.
  // Set by the planner: the input whose object numbers these labels still have, if there is one.
  std::optional<Slot> numbered_by{};
  std::shared_ptr<const TableSchema> table{};  // Set by the planner, if it is a table.
};

// An argument that uses an earlier step's value, as in `sigma=(noise.stddev / 3)`, and so is known
// only as the request runs. Its terms name that step as `Step::name` does.
struct RuntimeArgument {
  const ParameterSpec* parameter;
  ValueSyntax value;
};

struct Step {
  const StepSpec* spec = nullptr;
  std::string name;        // The name of its result: what followed `as`, or else stepN.
  std::string label;       // How messages name the step, such as "step 2 (gaussian)".
  std::string stage_name;  // The name of its timing, if that is not the step's own.
  Slot slot = 0;
  Arguments arguments;
  std::vector<RuntimeArgument> runtime_arguments;
  std::vector<Slot> value_sources;  // The steps whose values its runtime arguments use.
  std::vector<Operand> operands;    // The main input, then other results in the catalogue's order.
  Shape shape;                      // The shape of its result. Set by the planner.
  double pixel_size_um = 0;         // Set by the planner. 0 if it is not known.
  // The model that it runs, if it has a parameter of that kind.
  std::shared_ptr<const network::Model> model;
  // Where its input's top left lies in the whole image. Only a slide's tiles have another.
  Point origin{};
  // Set only for the steps of pipeline/steps/partials.h.
  std::shared_ptr<const PartialRequest> partial;
  // Set by the executor, for a step whose memory depends on the pixels: see announce_objects().
  std::function<void(std::size_t count)> on_objects;
  // Set by the executor: see StepSpec::look_up.
  std::vector<ObjectEntry> object_entries;

  [[nodiscard]] const Shape& input_shape() const { return operands.front().shape; }
  // Where a parameter's result is among the operands. Nothing if it was not given.
  [[nodiscard]] std::optional<std::size_t> operand_index(std::string_view parameter) const;
  // The types and channels that one of its operands may have.
  [[nodiscard]] const Accepts& accepts(const Operand& operand) const {
    return operand.parameter != nullptr ? operand.parameter->accepts : spec->accepts;
  }
  // For a planned step: see StepSpec::keeps_numbers_of.
  [[nodiscard]] std::optional<std::size_t> keeps_numbers_of() const {
    return spec->keeps_numbers_of != nullptr ? spec->keeps_numbers_of(*this) : std::nullopt;
  }
  // Whether its result is a table with a row for each object.
  [[nodiscard]] bool tabulates_objects() const {
    return spec->table != nullptr && keeps_numbers_of();
  }
  [[nodiscard]] Tiling tiling() const {
    const auto* fixed = std::get_if<Tiling>(&spec->tiling);
    return fixed != nullptr ? *fixed : std::get<1>(spec->tiling)(*this);
  }
  // For a planned step whose arguments are all known: how many pixels around a tile it reads.
  [[nodiscard]] int halo() const { return tiling().halo(*this); }
  // NAME.key, as replies and later steps name one of its values.
  [[nodiscard]] std::string value_name(const std::string& key) const { return name + "." + key; }
};

// What a planned step does to each pixel. Nothing if it looks at more than that pixel.
std::optional<PointOp> point_op(const Step& step);

struct Output {
  std::string name;
  Slot slot = 0;
  bool is_only_for_file = false;  // See Lane::fetch_for_file.
  bool is_shelved = false;        // See Lane::shelve.
};

// A number that a pipeline names as an output. Its terms name steps as `Step::name` does.
struct OutputValue {
  std::string name;
  Expression formula;
  std::vector<Slot> sources{};  // The steps whose values it uses.
};

using ModelList = std::vector<std::shared_ptr<const network::Model>>;

struct Program {
  std::vector<std::string> inputs;
  std::vector<Step> steps;
  std::vector<Output> outputs;
  ModelList models{};  // Those that its steps name, each once.
  std::vector<OutputValue> output_values{};

  // If a result is a table with a row for each object: the labels that hold those objects.
  [[nodiscard]] std::optional<Slot> labels_of_table(Slot table) const;
};

// The parts of a request that compiling needs, besides the pipeline's text.
struct CompileOptions {
  std::vector<std::string> inputs{"input"};
  Overrides overrides{};
  std::vector<std::string> keep{};  // Adds to the outputs.
  std::vector<std::string> only{};  // Replaces the pipeline's own outputs.
  Limits limits{};
  const network::Models* models = nullptr;  // Null for the built-in ones.
};

// Checks a pipeline against the catalogue. Refuses a mistake, naming the step, the parameter, what
// is allowed and the nearest spelling. `steps` must outlive the program.
Program compile(const PipelineSyntax& pipeline, const CompileOptions& options,
                Catalogue steps = catalogue());

}  // namespace cytomill
