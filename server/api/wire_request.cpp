#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>

#include <algorithm>
#include <iterator>
#include <map>
#include <optional>
#include <tuple>
#include <utility>

#include "codec/codec.h"
#include "core/base/refuse.h"
#include "core/base/text.h"
#include "pipeline/language/parser.h"
#include "pipeline/language/value_parser.h"
#include "pipeline/limits.h"
#include "pipeline/plan/label_inputs.h"
#include "pipeline/plan/plan_cost.h"
#include "pipeline/recipes/recipes.h"
#include "server/api/wire.h"
#include "server/api/wire_input.h"
#include "server/api/wire_spatial.h"
#include "server/scheduling/memory_estimate.h"

namespace cytomill {
namespace {

StepSyntax step_from_wire(const v1::Step& step) {
  StepSyntax syntax{step.name(), {}, step.result_name()};
  // Sorted, because a map's order varies, and the same request should get the same message.
  for (const auto& argument : Overrides(step.arguments().begin(), step.arguments().end())) {
    check_name(argument.first);
    syntax.arguments.push_back(
        {argument.first,
         in_context([&] { return argument.first; }, [&] { return parse_value(argument.second); })});
  }
  return syntax;
}

PipelineSyntax steps_from_wire(const v1::StepList& list, const Limits& limits) {
  limits.check_steps(list.steps_size());
  limits.check_outputs(list.outputs_size());
  PipelineSyntax syntax;
  for (const std::string& output : list.outputs())
    in_context([] { return std::string("output"); }, [&] { add_output(output, syntax); });
  for (const v1::Step& step : list.steps()) {
    const std::string name = step.name().size() <= kMaxNameLength ? step.name() : "...";
    syntax.steps.push_back(in_context([&] { return step_label(syntax.steps.size() + 1, name, 0); },
                                      [&] { return step_from_wire(step); }));
  }
  return syntax;
}

std::vector<std::string> names_from_wire(
    const google::protobuf::RepeatedPtrField<std::string>& names, const Limits& limits) {
  limits.check_outputs(names.size());
  return {names.begin(), names.end()};
}

std::vector<std::string> input_names(const v1::ProcessRequest& request) {
  check_count(request.inputs_size(), kMaxInputs, "inputs");
  std::vector<std::string> names = CompileOptions().inputs;
  for (int i = 0; i < request.inputs_size(); ++i) {
    const std::string& name = request.inputs(i).name();
    if (i > 0 && name.empty()) refuse("input {} needs a name; only the first may have none", i + 1);
    if (i > 0) names.emplace_back();
    if (!name.empty()) names.back() = name;
  }
  return names;
}

CompileOptions options_from_wire(const v1::ProcessRequest& request, const Limits& limits) {
  const auto& parameters = request.pipeline().parameters();
  CompileOptions options{.overrides = {parameters.begin(), parameters.end()},
                         .keep = names_from_wire(request.keep(), limits),
                         .only = names_from_wire(request.only(), limits),
                         .limits = limits};
  options.inputs = input_names(request);
  return options;
}

// A fault in the pipeline or the back end's name is reported before one in an image.
std::vector<JobInput> given_inputs(const v1::ProcessRequest& request, const Backends& backends,
                                   const Config& config) {
  try {
    const std::vector<std::string> names = input_names(request);
    if (request.inputs().empty()) refuse("the request has no input image");
    if (request.jpeg_quality() < 0 || request.jpeg_quality() > 100) {
      refuse("jpeg_quality must be from 1 to 100, not {}", request.jpeg_quality());
    }
    return inspect_inputs(request, names, config);
  } catch (const Error&) {
    compile_request(request, config);
    std::ignore = backends.find(request.backend());
    throw;
  }
}

// Where an input is read both as an image and as labels, it has two readings.
std::vector<JobInput> as_read(std::span<const JobInput> given,
                              std::span<const InputReading> readings) {
  std::vector<JobInput> inputs;
  for (const InputReading& reading : readings) {
    Source& source = inputs.emplace_back(given[reading.given]).source;
    source.read_with({reading.as_labels, source.options.nan_value});
  }
  return inputs;
}

Format format_from_wire(v1::Encoding encoding, Type type) {
  if (encoding == v1::ENCODING_UNSPECIFIED) return default_format(type);
  if (const std::optional<Format> known = from_wire(encoding)) return *known;
  refuse("there is no encoding {}", static_cast<int>(encoding));
}

void choose_formats(const v1::ProcessRequest& request, std::size_t returned,
                    PlannedRequest& planned) {
  const Plan& plan = planned.plan;
  std::vector<std::pair<std::string, Shape>> outputs;
  for (const Output& output : std::span(plan.outputs).first(returned))
    outputs.emplace_back(output.name, plan.shapes[output.slot]);
  if (planned.spatial) std::ranges::copy(planned.spatial->results(), std::back_inserter(outputs));
  std::vector<std::string> names;
  names.reserve(outputs.size());
  for (const auto& output : outputs) names.push_back(lowercase(output.first));
  plan.limits.check_outputs(request.encodings_size());
  std::map<std::string, v1::Encoding> chosen;
  for (const auto& [name, encoding] : request.encodings()) {
    if (std::ranges::count(names, lowercase(name)) == 0) {
      refuse("encodings: {} is not an output{}", quote(name), spelling_advice(name, names));
    }
    chosen[lowercase(name)] = encoding;
  }
  for (const auto& output : outputs) {
    const Shape& shape = output.second;
    std::vector<Format>& formats =
        planned.formats.size() < returned ? planned.formats : planned.spatial_formats;
    const v1::Encoding encoding =
        chosen.try_emplace(lowercase(output.first), request.encoding()).first->second;
    in_context([&] { return "output " + output.first; },
               [&] {
                 formats.push_back(format_from_wire(encoding, shape.type));
                 if (shape.type != Type::kTable) check_encodable(shape, formats.back());
               });
  }
}

// The request without its id or its images. The planner is given this copy in place of the request,
// so it cannot read a field that the cache's key lacks.
v1::ProcessRequest settings_of(const v1::ProcessRequest& request) {
  v1::ProcessRequest settings;
  for (const v1::Input& input : request.inputs()) settings.add_inputs()->set_name(input.name());
  *settings.mutable_pipeline() = request.pipeline();
  settings.set_backend(request.backend());
  *settings.mutable_keep() = request.keep();
  *settings.mutable_only() = request.only();
  settings.set_encoding(request.encoding());
  *settings.mutable_encodings() = request.encodings();
  settings.set_geojson(request.geojson());
  settings.set_assess_quality(request.assess_quality());
  if (request.has_within()) settings.set_within(request.within());
  if (request.has_density_um()) settings.set_density_um(request.density_um());
  return settings;
}

std::string plan_key(const v1::ProcessRequest& settings, std::span<const JobInput> given) {
  std::string key;
  for (const JobInput& input : given) {
    const Source& source = input.source;
    fmt::format_to(std::back_inserter(key), "{} {} {} {};", to_string(source.shape),
                   source.can_be_labels, source.pixel_size_um, source.orientation);
  }
  key += '\n';
  {
    google::protobuf::io::StringOutputStream stream(&key);
    google::protobuf::io::CodedOutputStream coder(&stream);
    // Maps are otherwise written in an order that varies.
    coder.SetSerializationDeterministic(true);
    std::ignore = settings.SerializeToCodedStream(&coder);
  }
  return key;
}

void add_spatial_analysis(const v1::ProcessRequest& settings, const Source& field,
                          std::span<const Shape> shapes, const std::vector<double>& pixel_sizes_um,
                          Program& program, PlannedRequest& planned) {
  SpatialRequest request = spatial_request_of(settings);
  if (!request.asks_anything()) return;
  // The overview, which becomes an output, is not to be outlined.
  if (settings.geojson() && !planned.outlines) {
    planned.outlines =
        unmeasured_objects(make_plan(program, shapes, [](auto) { return 1; }, pixel_sizes_um));
  }
  const Placement placement(field, Rect::of(field.shape), 1, field.pixel_size_um);
  planned.spatial = std::make_shared<SpatialAnalysis>(std::move(request), placement, program,
                                                      shapes, pixel_sizes_um);
}

PlannedRequest plan_request(const v1::ProcessRequest& settings, std::span<const JobInput> given,
                            const Backends& backends, const Config& config) {
  Program program = compile_request(settings, config);
  PlannedRequest planned;
  planned.readings = route_label_inputs(
      program, [&](std::size_t input) { return given[input].source.can_be_labels; });
  std::vector<Shape> shapes;
  std::vector<double> pixel_sizes_um;
  for (const JobInput& input : as_read(given, planned.readings)) {
    shapes.push_back(input.source.shape);
    pixel_sizes_um.push_back(input.source.pixel_size_um);
  }
  const std::size_t returned = program.outputs.size();
  if (settings.geojson()) planned.outlines = measured_objects(program);
  add_spatial_analysis(settings, given.front().source, shapes, pixel_sizes_um, program, planned);
  planned.assesses_quality = settings.assess_quality() && can_assess_quality(shapes.front());
  if (planned.assesses_quality) add_quality_steps(program, shapes.front());
  if (planned.spatial && planned.spatial->needs_overview()) program.outputs.push_back({"", 0});
  Plan& plan = planned.plan;
  plan = plan_within(config.limits, config.max_pixels, backends.find(settings.backend()),
                     std::move(program), shapes, std::move(pixel_sizes_um));
  if (settings.geojson() && !planned.outlines) planned.outlines = unmeasured_objects(plan);
  choose_formats(settings, returned, planned);
  for (std::size_t i = 0; i < returned; ++i) {
    Output& output = plan.outputs[i];
    const bool is_traced = planned.outlines && planned.outlines->objects == i;
    const Type type = plan.shapes[output.slot].type;
    const Format format = planned.formats[i];
    // Labels that keep an input's numbers get them back on the host, pixel by pixel.
    output.is_only_for_file = !is_traced && !plan.numbered_by[output.slot] &&
                              ((type == Type::kMask && format == Format::kPng) ||
                               (type == Type::kLabels && format == Format::kTiff));
  }
  planned.execution_memory = execution_memory(plan);
  return planned;
}

}  // namespace

Program compile_request(const v1::ProcessRequest& request, const Config& config) {
  const Limits& limits = config.limits;
  const v1::Pipeline& pipeline = request.pipeline();
  check_pipeline_bytes(pipeline.ByteSizeLong());
  CompileOptions options = options_from_wire(request, limits);
  options.models = &config.models;
  switch (pipeline.source_case()) {
    case v1::Pipeline::kText: return compile(parse_pipeline(pipeline.text(), limits), options);
    case v1::Pipeline::kRecipe: return compile(find_recipe(pipeline.recipe()).pipeline, options);
    case v1::Pipeline::kStepList:
      return compile(steps_from_wire(pipeline.step_list(), limits), options);
    case v1::Pipeline::SOURCE_NOT_SET: break;
  }
  refuse("the request has no pipeline; give its text, a recipe's name or a list of steps");
}

Job make_job(const v1::ProcessRequest& request, const Backends& backends, const Config& config,
             PlanCache& plans, const Continuation& rest) {
  std::vector<JobInput> given = given_inputs(request, backends, config);
  given.front().source.rest = rest;
  check_pipeline_bytes(request.pipeline().ByteSizeLong());
  const v1::ProcessRequest settings = settings_of(request);
  const PlanCache::Entry planned = plans.find_or_plan(
      plan_key(settings, given), [&] { return plan_request(settings, given, backends, config); });
  Job job;
  job.backend = &backends.find(request.backend());
  job.inputs = as_read(given, planned->readings);
  check_reading_work(job.inputs, config.limits);
  job.second_readings = job.inputs.size() - given.size();
  job.plan = {planned, &planned->plan};
  job.formats = planned->formats;
  job.spatial = planned->spatial;
  job.spatial_formats = planned->spatial_formats;
  job.outlines = planned->outlines;
  job.assesses_quality = planned->assesses_quality;
  if (request.jpeg_quality() > 0) job.jpeg_quality = request.jpeg_quality();
  job.memory = estimate_memory(job, planned->execution_memory);
  return job;
}

}  // namespace cytomill
