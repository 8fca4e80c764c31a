#include "server/api/describe.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <vector>

#include "core/base/text.h"
#include "pipeline/language/parser.h"
#include "pipeline/limits.h"
#include "pipeline/plan/label_inputs.h"
#include "pipeline/plan/plan.h"
#include "pipeline/recipes/recipes.h"
#include "pipeline/steps/catalogue.h"
#include "server/api/wire.h"

namespace cytomill {
namespace {

v1::ParameterKind kind_to_wire(ParameterKind kind) {
  switch (kind) {
    case ParameterKind::kInteger: return v1::PARAMETER_KIND_INTEGER;
    case ParameterKind::kNumber: return v1::PARAMETER_KIND_NUMBER;
    case ParameterKind::kModel:
    case ParameterKind::kChoice: return v1::PARAMETER_KIND_CHOICE;
    case ParameterKind::kFlag: return v1::PARAMETER_KIND_FLAG;
    case ParameterKind::kRange: return v1::PARAMETER_KIND_RANGE;
    case ParameterKind::kMatrix: return v1::PARAMETER_KIND_MATRIX;
    case ParameterKind::kResults: return v1::PARAMETER_KIND_RESULTS;
    case ParameterKind::kName: return v1::PARAMETER_KIND_NAME;
    case ParameterKind::kNames: return v1::PARAMETER_KIND_NAMES;
    case ParameterKind::kFormula: return v1::PARAMETER_KIND_FORMULA;
    case ParameterKind::kResult: break;
  }
  return v1::PARAMETER_KIND_RESULT;
}

void describe(const Accepts& accepts, v1::Accepts& info) {
  if (accepts.types == Accepts::table().types) {
    info.set_table(true);
    return;
  }
  for (const Type type : accepts.types) info.add_types(to_wire(type));
  info.set_one_channel(accepts.one_channel);
  info.set_three_channels(accepts.three_channels);
}

void describe(const ParameterSpec& parameter, v1::ParameterInfo& info) {
  info.set_name(parameter.name);
  info.set_kind(kind_to_wire(parameter.kind));
  info.set_help(parameter.help);
  info.set_default_value(parameter.default_value);
  info.set_required(parameter.required);
  info.set_allows_auto(parameter.allows_auto);
  if (std::isfinite(parameter.limits.low)) info.set_min(parameter.limits.low);
  if (std::isfinite(parameter.limits.high)) info.set_max(parameter.limits.high);
  info.set_odd(parameter.odd);
  for (const std::string& choice : parameter.choices) info.add_choices(choice);
  if (!parameter.accepts.types.empty()) describe(parameter.accepts, *info.mutable_accepts());
  info.set_allowed(allowed_values(parameter));
}

// Adds the columns that `info` does not have yet.
void add_columns(const TableSchema& schema, v1::TableSchema& info) {
  for (const ColumnSpec& column : schema.columns) {
    if (std::ranges::any_of(info.columns(),
                            [&](const auto& listed) { return listed.name() == column.name; }))
      continue;
    v1::ColumnInfo& column_info = *info.add_columns();
    column_info.set_name(column.name);
    column_info.set_help(column.help);
    column_info.set_is_integer(column.is_integer);
    column_info.set_unit(to_wire(column.unit));
    column_info.set_role(to_wire(column.role));
    fill_classes(column.classes, column_info);
  }
}

// The table that a step makes from its main input alone, with no pixel size. One that reads tables
// has no columns that are always the same.
void describe_table(const StepSpec& spec, v1::TableSchema& info) {
  Step step;
  step.spec = &spec;
  step.operands.emplace_back();
  if (spec.reads_tables()) return;
  add_columns(spec.table(step), info);
  if (step.tabulates_objects()) info.set_labels("from");
}

void describe(const StepSpec& step, const network::Models& models, v1::StepInfo& info) {
  info.set_name(step.name);
  for (const std::string& alias : step.aliases) info.add_aliases(alias);
  info.set_family(step.family);
  info.set_help(step.help);
  info.set_details(step.details);
  if (step.table != nullptr) describe_table(step, *info.mutable_table());
  describe(step.accepts, *info.mutable_accepts());
  for (const ParameterSpec& parameter : step.parameters) {
    v1::ParameterInfo& parameter_info = *info.add_parameters();
    describe(parameter, parameter_info);
    if (parameter.kind != ParameterKind::kModel) continue;
    for (const auto& model : models.all()) parameter_info.add_choices(model->name);
  }
  for (const ValueSpec& value : step.values) {
    v1::ValueInfo& value_info = *info.add_values();
    value_info.set_name(value.name);
    value_info.set_help(value.help);
  }
}

void describe(const Recipe& recipe, v1::RecipeInfo& info) {
  info.set_name(recipe.name);
  info.set_help(recipe.pipeline.help);
  info.set_text(recipe.text);
  for (const ParameterSyntax& parameter : recipe.pipeline.parameters) {
    v1::RecipeParameter& parameter_info = *info.add_parameters();
    parameter_info.set_name(parameter.name);
    parameter_info.set_help(parameter.help);
    if (parameter.default_value) parameter_info.set_default_value(parameter.default_value->text);
  }
  v1::StepList& list = *info.mutable_step_list();
  for (const StepSyntax& step : recipe.pipeline.steps) {
    v1::Step& message = *list.add_steps();
    message.set_name(find_step(catalogue(), step.name)->name);
    message.set_result_name(step.result_name);
    for (const auto& [name, value] : step.arguments)
      (*message.mutable_arguments())[lowercase(name)] = value.text;
  }
  for (const std::string& output : recipe.pipeline.outputs) list.add_outputs(output);
  for (const auto& [name, value] : recipe.pipeline.output_values)
    list.add_outputs(name == value.text ? name : name + "=" + value.text);
}

void describe(const BackendOptions& options, v1::BackendInfo& info) {
  info.set_name(std::string(options.backend->name()));
  info.set_lanes(info.lanes() + options.lanes);
  for (const DeviceStatus& device : options.backend->devices()) {
    v1::DeviceInfo& device_info = *info.add_devices();
    device_info.set_index(device.index);
    device_info.set_name(device.name);
    device_info.set_hardware_jpeg(device.decodes_jpeg);
    device_info.set_memory_budget_bytes(device.budget_bytes);
    device_info.set_memory_used_bytes(device.used_bytes);
  }
}

void describe(const Config& config, v1::Limits& limits) {
  limits.set_max_message_bytes(config.max_message_bytes);
  limits.set_max_pixels(config.max_pixels);
  limits.set_max_side(kMaxSide);
  limits.set_max_queue(config.max_queue);
  limits.set_max_queue_bytes(config.max_queue_bytes);
  limits.set_max_pipeline_bytes(kMaxPipelineBytes);
  limits.set_max_steps(config.limits.steps);
  limits.set_max_inputs(kMaxInputs);
  limits.set_max_outputs(config.limits.outputs);
  limits.set_max_objects(config.limits.objects);
  limits.set_max_kernel_size(config.limits.kernel_size);
  limits.set_max_work(config.limits.work);
  limits.set_max_slides(config.max_slides);
  limits.set_max_spool_bytes(config.spool_bytes);
  limits.set_max_slide_pixels(config.max_slide_pixels);
  limits.set_max_slide_objects(config.max_slide_objects);
}

// Plans a program for inputs that are all of one kind. Nothing if it refuses those.
std::optional<Plan> plan_for_kind(Program program, Type type, int channels) {
  constexpr int kSide = 16384;
  const Shape image{type, kSide, kSide, channels};
  std::vector<Shape> shapes;
  for (const InputReading& reading :
       route_label_inputs(program, [](std::size_t) { return true; })) {
    shapes.push_back(reading.as_labels ? image.plane(Type::kLabels) : image);
  }
  try {
    return make_plan(
        std::move(program), shapes, [](auto) { return 1; }, std::vector(shapes.size(), 1.0));
  } catch (const Error&) {
    return std::nullopt;
  }
}

void describe_inputs(Program program, v1::DescribeResponse& response) {
  for (const InputReading& reading :
       route_label_inputs(program, [](std::size_t) { return true; })) {
    *(reading.as_labels ? response.add_label_inputs() : response.add_image_inputs()) =
        program.inputs[reading.given];
  }
}

// Adds what one of a plan's results is to what `info` says that it may be.
void describe_result(const Program& program, const Plan& plan, Slot slot, v1::OutputInfo& info) {
  if (const Type type = plan.shapes[slot].type; type != Type::kTable) {
    if (std::ranges::count(info.types(), to_wire(type)) == 0) info.add_types(to_wire(type));
    std::ranges::sort(*info.mutable_types());
    return;
  }
  info.set_is_table(true);
  const Step& step = *plan.step_that_makes(slot);
  add_columns(step.spec->table(step), *info.mutable_table());
  // An input that is read twice shifts the plan's slots, so the name comes from the program.
  const auto written = std::ranges::find(program.steps, step.name, &Step::name);
  if (const std::optional<Slot> labels = program.labels_of_table(written->slot)) {
    const std::size_t inputs = program.inputs.size();
    info.mutable_table()->set_labels(*labels < inputs ? program.inputs[*labels]
                                                      : program.steps[*labels - inputs].name);
  }
}

void describe_spatial_results(const SpatialRequest& spatial, v1::DescribeResponse& response) {
  for (v1::OutputInfo& info : *response.mutable_outputs()) {
    if (!spatial.annotations.empty() && !info.table().labels().empty())
      add_columns({{annotation_column(spatial.annotations)}}, *info.mutable_table());
  }
  for (const auto& [name, type] : spatial.results()) {
    v1::OutputInfo& info = *response.add_outputs();
    info.set_name(name);
    info.set_is_table(type == Type::kTable);
    if (type != Type::kTable) info.add_types(to_wire(type));
  }
}

}  // namespace

void describe_outputs(const Program& program, const SpatialRequest& spatial,
                      v1::DescribeResponse& response) {
  fill_models(program.models, *response.mutable_checked_models());
  for (const Output& output : program.outputs) response.add_outputs()->set_name(output.name);
  for (const OutputValue& value : program.output_values) response.add_output_values(value.name);
  describe_inputs(program, response);
  for (const Type type : {Type::kU8, Type::kU16, Type::kF32}) {
    for (const int channels : {1, 3}) {
      const std::optional<Plan> plan = plan_for_kind(program, type, channels);
      if (plan && spatial.asks_anything()) spatial.check(*plan);
      for (int i = 0; plan && i < response.outputs_size(); ++i)
        describe_result(program, *plan, plan->outputs[i].slot, *response.mutable_outputs(i));
    }
  }
  describe_spatial_results(spatial, response);
}

v1::DescribeResponse describe_server(const Backends& backends, const Config& config,
                                     const v1::Pipeline& checked) {
  v1::DescribeResponse response;
  if (checked.has_recipe()) describe(find_recipe(checked.recipe()), *response.mutable_checked());
  if (checked.has_text()) {
    describe(Recipe{"", checked.text(), parse_pipeline(checked.text(), config.limits)},
             *response.mutable_checked());
  }
  response.set_version(CYTOMILL_VERSION);
  for (const StepSpec& step : catalogue()) describe(step, config.models, *response.add_steps());
  fill_models(config.models.all(), *response.mutable_models());
  for (const Recipe& recipe : recipes()) describe(recipe, *response.add_recipes());
  v1::BackendInfo* last = nullptr;
  for (const BackendOptions& options : backends.all()) {
    // The GPUs are one back end to a client.
    if (last == nullptr || last->name() != options.backend->name()) last = response.add_backends();
    describe(options, *last);
  }
  describe(config, *response.mutable_limits());
  return response;
}

}  // namespace cytomill
