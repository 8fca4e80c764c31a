#include "pipeline/language/program.h"

#include <algorithm>
#include <limits>
#include <map>
#include <utility>

#include "core/base/refuse.h"
#include "core/base/text.h"
#include "network/model.h"
#include "pipeline/language/evaluate.h"
#include "pipeline/language/parser.h"
#include "pipeline/language/value_parser.h"
#include "pipeline/plan/plan_cost.h"

namespace cytomill {
namespace {

template <class Specs>
std::vector<std::string> names_of(const Specs& specs) {
  std::vector<std::string> names;
  names.reserve(specs.size());
  for (const auto& spec : specs) names.push_back(spec.name);
  return names;
}

double not_yet_known(const Term& /*value*/) {
  return std::numeric_limits<double>::quiet_NaN();
}

// The results that can be referred to so far. Names match in any letter case, because they become
// file names, and some file systems ignore case.
class Scope {
 public:
  void name(const std::string& name, Slot slot) {
    check_name(name);
    const std::string key = lowercase(name);
    if (key.starts_with("step") && key.size() > 4 &&
        key.find_first_not_of("0123456789", 4) == std::string::npos) {
      refuse("names like {} are kept for steps by their position", quote(name));
    }
    if (contains(name)) refuse("the name {} is already in use", quote(name));
    add(name, slot);
    chosen_names_.push_back(name);
  }

  // A name that works, but is not suggested in messages.
  void add(const std::string& name, Slot slot) { results_[lowercase(name)] = {name, slot}; }

  [[nodiscard]] bool contains(std::string_view name) const {
    return results_.contains(lowercase(name));
  }

  [[nodiscard]] const Output& find(std::string_view name) const {
    const auto found = results_.find(lowercase(name.substr(0, kMaxNameLength + 1)));
    if (found == results_.end()) {
      refuse("no input or earlier result is called {}{}", quote(name),
             spelling_advice(name, chosen_names_));
    }
    return found->second;
  }

 private:
  std::map<std::string, Output> results_;
  std::vector<std::string> chosen_names_;
};

class Compiler {
 public:
  Compiler(const PipelineSyntax& pipeline, const CompileOptions& options, Catalogue steps)
      : pipeline_(pipeline),
        options_(options),
        catalogue_(steps),
        parameters_(pipeline.parameters, options.overrides) {}

  Program compile() && {
    add_inputs();
    options_.limits.check_steps(pipeline_.steps.size());
    for (const StepSyntax& step : pipeline_.steps) add_step(step);
    add_outputs();
    return std::move(program_);
  }

 private:
  void add_inputs() {
    check_count(options_.inputs.size(), kMaxInputs, "inputs");
    for (const std::string& name : options_.inputs) {
      const Slot slot = program_.inputs.size();
      in_context([&] { return fmt::format("input {}", slot + 1); },
                 [&] {
                   if (slot == 0 && lowercase(name) != "input") scope_.name("input", 0);
                   scope_.name(name, slot);
                 });
      program_.inputs.push_back(name);
    }
  }

  void add_step(const StepSyntax& written) {
    const std::size_t number = program_.steps.size() + 1;
    Step step;
    step.spec = find_step(catalogue_, written.name);
    if (step.spec == nullptr) {
      refuse("step {}{}: there is no step called {}{}", number,
             written.line > 0 ? fmt::format(", line {}", written.line) : "", quote(written.name),
             spelling_advice(written.name, names_of(catalogue_)));
    }
    const std::string position = fmt::format("step{}", number);
    step.name = written.result_name.empty() ? position : written.result_name;
    step.label = step_label(number, step.spec->name, written.line);
    step.slot = program_.inputs.size() + program_.steps.size();
    in_context([&] { return step.label; },
               [&] {
                 add_arguments(written, step);
                 check_kernel_size(step, options_.limits);
                 if (!written.result_name.empty()) scope_.name(written.result_name, step.slot);
               });
    scope_.add(position, step.slot);
    program_.steps.push_back(std::move(step));
  }

  // The arguments as written, by lower-case name, with their $parameters filled in.
  std::map<std::string, ValueSyntax> collect(const StepSyntax& written, const StepSpec& spec) {
    std::map<std::string, ValueSyntax> given;
    for (const ArgumentSyntax& argument : written.arguments) {
      const std::string name = lowercase(argument.name);
      if (name != "from" && spec.find_parameter(name) == nullptr) {
        std::vector<std::string> known = names_of(spec.parameters);
        known.emplace_back("from");
        refuse("there is no parameter {}{}", quote(argument.name), spelling_advice(name, known));
      }
      if (given.contains(name)) refuse("{} is given twice", name);
      given[name] = in_context([&] { return std::string(name); },
                               [&] { return parameters_.fill_in(argument.value); });
    }
    return given;
  }

  void add_arguments(const StepSyntax& written, Step& step) {
    std::map<std::string, ValueSyntax> given = collect(written, *step.spec);
    const Slot previous = program_.steps.empty() ? 0 : step.slot - 1;
    step.operands.push_back({given.contains("from") ? slot_of("from", given["from"]) : previous});
    for (const ParameterSpec& parameter : step.spec->parameters) {
      if (given.contains(parameter.name)) {
        add_argument(parameter, given[parameter.name], true, step);
      } else if (!parameter.default_value.empty()) {
        add_argument(parameter, parse_value(parameter.default_value), false, step);
      } else if (parameter.required) {
        refuse("{} is required, and must be {}", parameter.name, allowed_values(parameter));
      }
    }
    if (step.spec->check) step.spec->check(step.arguments);
  }

  void add_argument(const ParameterSpec& parameter, ValueSyntax value, bool given, Step& step) {
    const bool is_runtime_argument = in_context(
        [&] { return parameter.name; }, [&] { return bind_values(value, step.value_sources); });
    if (is_runtime_argument && (parameter.sets_shape || parameter.kind == ParameterKind::kChoice)) {
      refuse("{} must be known before any step runs, so it cannot use a step's value",
             parameter.name);
    }
    step.arguments.set(parameter.name, evaluate(value, parameter, not_yet_known), given);
    if (parameter.kind == ParameterKind::kResult) {
      step.operands.push_back({slot_of(parameter.name, value), &parameter});
    }
    if (parameter.kind == ParameterKind::kModel) step.model = use_model(value.text);
    if (is_runtime_argument) step.runtime_arguments.push_back({&parameter, std::move(value)});
  }

  std::shared_ptr<const network::Model> use_model(std::string_view name) {
    auto model =
        options_.models != nullptr ? options_.models->find(name) : network::Models().find(name);
    if (std::ranges::count(program_.models, model) == 0) program_.models.push_back(model);
    return model;
  }

  [[nodiscard]] Slot slot_of(const std::string& parameter, const ValueSyntax& value) const {
    return in_context([&] { return parameter; }, [&] { return scope_.find(value.text).slot; });
  }

  // Checks each NAME.key in `value` and respells it as it will be reported. True if there are any.
  bool bind_values(ValueSyntax& value, std::vector<Slot>& sources) const {
    bool found = false;
    for (Expression& item : value.items) {
      for (Term& term : item.postfix) {
        if (term.kind != Term::Kind::kValue) continue;
        const Slot slot = scope_.find(term.name).slot;
        if (slot < program_.inputs.size()) refuse("the input {} has no values", quote(term.name));
        const Step& source = program_.steps[slot - program_.inputs.size()];
        std::vector<std::string> keys;
        for (const ValueSpec& offered : source.spec->values) {
          if (offered.is_reported(source.arguments)) keys.push_back(offered.name);
        }
        if (std::ranges::count(keys, lowercase(term.key)) == 0) {
          refuse("{} has no value {}{}", term.name, quote(term.key),
                 spelling_advice(term.key, keys));
        }
        term.name = source.name;
        term.key = lowercase(term.key);
        sources.push_back(slot);
        found = true;
      }
    }
    return found;
  }

  // Makes the last step's result available as `result` if it has no name, and returns its name.
  std::string name_last_step() {
    const std::string& chosen = pipeline_.steps.back().result_name;
    if (!chosen.empty()) return chosen;
    if (scope_.contains("result")) return program_.steps.back().name;
    scope_.name("result", program_.steps.back().slot);
    return "result";
  }

  void add_outputs() {
    std::vector<std::string> names = pipeline_.outputs;
    if (!program_.steps.empty()) {
      const std::string last = name_last_step();
      if (names.empty()) names = {last};
    }
    // The pipeline's own list is checked even when `only` replaces it.
    select("output", names);
    if (!options_.only.empty()) program_.outputs.clear();
    select("only", options_.only);
    select("keep", options_.keep);
    if (program_.outputs.empty()) refuse("the pipeline has no steps");
    options_.limits.check_outputs(program_.outputs.size());
  }

  void select(const std::string& list, const std::vector<std::string>& names) {
    options_.limits.check_outputs(names.size());
    for (const std::string& name : names) {
      const Output output = in_context([&] { return list; }, [&] { return scope_.find(name); });
      if (std::ranges::count(program_.outputs, output.name, &Output::name) == 0) {
        program_.outputs.push_back(output);
      }
    }
  }

  const PipelineSyntax& pipeline_;
  const CompileOptions& options_;
  Catalogue catalogue_;
  Parameters parameters_;
  Scope scope_;
  Program program_;
};

}  // namespace

std::optional<std::size_t> Step::operand_index(std::string_view parameter) const {
  for (std::size_t i = 1; i < operands.size(); ++i) {
    if (operands[i].parameter->name == parameter) return i;
  }
  return std::nullopt;
}

std::optional<PointOp> point_op(const Step& step) {
  if (!step.spec->point) return std::nullopt;
  std::optional<PointOp> op = step.spec->point(step.input_shape(), step.arguments);
  if (op) {
    op->type = step.shape.type;
    op->channels = static_cast<std::uint8_t>(step.shape.channels);
  }
  return op;
}

Program compile(const PipelineSyntax& pipeline, const CompileOptions& options, Catalogue steps) {
  return Compiler(pipeline, options, steps).compile();
}

}  // namespace cytomill
