#include "pipeline/execute/execute.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "core/base/cancellation.h"
#include "core/base/refuse.h"
#include "pipeline/execute/given_numbers.h"
#include "pipeline/language/evaluate.h"
#include "pipeline/plan/plan_cost.h"

namespace cytomill {
namespace {

bool reads_objects(const Step& step) {
  return step.input_shape().type == Type::kLabels;
}

class Executor {
 public:
  Executor(const Plan& plan, Lane& lane, ExecutionHooks& hooks)
      : plan_(plan), lane_(lane), hooks_(hooks), results_(plan.shapes.size()) {}

  Execution execute(std::vector<Decoded> inputs) && {
    const CancellationCheck check = [this] { hooks_.check_wanted(); };
    const CancellationScope scope(&check);
    try {
      for (Slot slot = 0; slot < inputs.size(); ++slot) load(slot, std::move(inputs[slot]));
      for (const Stage& stage : plan_.stages) run(stage);
      hooks_.check_wanted();
      execution_.outputs.reserve(plan_.outputs.size());
      for (const Output& output : plan_.outputs) execution_.outputs.push_back(fetch(output));
      results_.clear();
      execution_.stages = lane_.finish();
    } catch (...) {
      // Copies into the outputs may be under way, and must end before those are freed.
      lane_.abandon();
      throw;
    }
    for (std::size_t i = 0; i < plan_.outputs.size(); ++i) {
      if (auto* image = std::get_if<Image>(&execution_.outputs[i]))
        given_numbers_.restore(plan_.numbered_by[plan_.outputs[i].slot], *image);
    }
    for (const auto& [key, read] : values_) execution_.values[key] = read();
    for (const Stage& stage : plan_.stages) {
      for (const Step& step : stage.steps) {
        const auto output = std::ranges::find(plan_.outputs, step.slot, &Output::slot);
        const Data* result = output != plan_.outputs.end()
                                 ? &execution_.outputs[output - plan_.outputs.begin()]
                                 : nullptr;
        const auto read = tables_.find(step.slot);
        const auto resolved = resolved_.find(step.slot);
        add_warnings(resolved != resolved_.end() ? resolved->second : step, execution_.values,
                     read != tables_.end() ? &read->second : std::get_if<Table>(result),
                     execution_.warnings);
      }
    }
    return std::move(execution_);
  }

 private:
  void load(Slot slot, Decoded input) {
    if (plan_.shapes[slot].type == Type::kLabels) {
      const std::string warning = given_numbers_.take_from(slot, std::get<Image>(input));
      if (!warning.empty()) execution_.warnings.push_back(plan_.inputs[slot] + ": " + warning);
    }
    results_[slot] = lane_.load(std::move(input));
  }

  Data fetch(const Output& output) {
    if (tables_.contains(output.slot)) return tables_.at(output.slot);
    const BackendValue& result = *results_[output.slot];
    if (plan_.shapes[output.slot].type == Type::kTable) {
      const Step& step = *plan_.step_that_makes(output.slot);
      if (!step.partial) return fetch_table(output.slot);
      Data partial = lane_.fetch(result);
      given_numbers_.restore(step, std::get<Partial>(partial));
      return partial;
    }
    if (output.is_shelved) return lane_.shelve(result);
    return output.is_only_for_file ? lane_.fetch_for_file(result) : lane_.fetch(result);
  }

  Table fetch_table(Slot slot) {
    Table table = std::get<Table>(lane_.fetch(*results_[slot]));
    given_numbers_.restore(*plan_.step_that_makes(slot), table);
    return table;
  }

  // A table that a step reads. It may have to wait for the back end.
  const Table& table_at(Slot slot) {
    if (!tables_.contains(slot)) tables_.emplace(slot, fetch_table(slot));
    return tables_.at(slot);
  }

  void run(const Stage& stage) {
    hooks_.check_wanted();
    if (stage.steps.front().spec->derive != nullptr) {
      derive_table(stage);
    } else {
      run_on_lane(stage);
    }
    for (const Slot slot : stage.last_uses) results_[slot].reset();
  }

  void derive_table(const Stage& stage) {
    const Step step = with_runtime_arguments(stage.steps.front());
    std::vector<const Table*> operands;
    operands.reserve(step.operands.size());
    for (const Operand& operand : step.operands) operands.push_back(&table_at(operand.slot));
    lane_.begin_stage(stage.name);
    make_room(step, operands.front()->rows());
    DerivedTable derived = step.spec->derive(step, operands);
    tables_.emplace(step.slot, std::move(derived.table));
    for (const auto& entry : derived.values)
      values_[step.value_name(entry.first)] = [value = entry.second] { return value; };
  }

  void run_on_lane(const Stage& stage) {
    const Step& first = stage.steps.front();
    std::vector<Step> resolved;
    if (!first.runtime_arguments.empty()) resolved.push_back(with_runtime_arguments(first));
    if (std::ranges::any_of(stage.steps, reads_objects)) {
      if (resolved.empty()) resolved = stage.steps;
      for (Step& step : resolved) prepare_for_objects(step);
    }

    lane_.begin_stage(stage.name);
    std::vector<BackendValuePtr> converted;
    std::vector<const BackendValue*> operands;
    for (const Operand& operand : stage.operands()) {
      if (operand.shape.type == Type::kTable) continue;
      const BackendValue* result = results_[operand.slot].get();
      if (operand.shape != plan_.shapes[operand.slot]) {
        result = converted.emplace_back(lane_.convert(*result, operand.shape.type)).get();
      }
      operands.push_back(result);
    }
    const std::vector<Step>& steps = resolved.empty() ? stage.steps : resolved;
    StageResult outcome = lane_.run(steps, operands);

    results_[steps.back().slot] = std::move(outcome.result);
    values_.merge(outcome.values);
    for (const Step& step : steps) add_known_values(step);
  }

  void prepare_for_objects(Step& step) {
    step.on_objects = [this, &step](std::size_t count) { make_room(step, count); };
    given_numbers_.restate_range(step);
    if (step.spec->look_up == nullptr) return;
    step.object_entries = step.spec->look_up(step, table_at(step.operands.back().slot));
    step.operands.pop_back();
    given_numbers_.restate_entries(step);
  }

  void make_room(const Step& step, std::size_t objects) {
    const ObjectsCost cost = objects_cost(plan_, step, objects);
    in_context([&] { return step.label; }, [&] { add_work(cost.work); });
    table_bytes_ += cost.table_bytes;
    hooks_.reserve(table_bytes_ + cost.scratch_bytes);
  }

  // What the plan could not foresee.
  void add_work(std::uint64_t more) {
    if (more == 0) return;
    if (!work_) work_ = work_of(plan_);
    *work_ += more;
    plan_.limits.check_work(*work_);
  }

  void add_known_values(const Step& step) {
    if (!step.spec->known_values) return;
    for (const auto& entry : step.spec->known_values(step.arguments)) {
      values_[step.value_name(entry.first)] = [value = entry.second] { return value; };
    }
  }

  [[nodiscard]] Step with_runtime_arguments(const Step& planned) {
    Step step = planned;
    resolve_runtime_arguments(step, plan_.limits,
                              [this](const std::string& name) { return values_.at(name)(); });
    const std::uint64_t least = work_of(planned);
    in_context([&] { return step.label; },
               [&] { add_work(std::max(work_of(step), least) - least); });
    if (step.spec->warning || step.spec->table_warning != nullptr) resolved_[step.slot] = step;
    return step;
  }

  const Plan& plan_;
  Lane& lane_;
  ExecutionHooks& hooks_;
  std::vector<BackendValuePtr> results_;
  std::map<std::string, LazyValue> values_;
  std::map<Slot, Step> resolved_;  // Steps that may warn, with their runtime arguments filled in.
  std::map<Slot, Table> tables_;   // Those that steps have read or made on the host.
  GivenNumbers given_numbers_;
  Execution execution_;
  std::optional<std::uint64_t> work_;
  std::uint64_t table_bytes_ = 0;
};

}  // namespace

void resolve_runtime_arguments(Step& step, const Limits& limits,
                               const std::function<double(const std::string&)>& value_of) {
  const auto resolve = [&](const RuntimeArgument& argument) {
    const ParameterSpec& parameter = *argument.parameter;
    const ValueLookup lookup = [&](const Term& term) {
      const double number = value_of(term.name + "." + term.key);
      if (std::isnan(number) && parameter.kind != ParameterKind::kFormula)
        refuse("{}.{} is empty, because there was nothing to summarise", term.name, term.key);
      return number;
    };
    step.arguments.set(parameter.name, evaluate(argument.value, parameter, lookup), true);
  };
  in_context([&] { return step.label; },
             [&] {
               std::ranges::for_each(std::exchange(step.runtime_arguments, {}), resolve);
               if (step.spec->check) step.spec->check(step.arguments);
               check_kernel_size(step, limits);
             });
}

OutputNumbers output_numbers(const Plan& plan, const Values& values) {
  const ValueLookup lookup = [&](const Term& term) {
    return values.at(term.name + "." + term.key);
  };
  OutputNumbers numbers;
  for (const OutputValue& value : plan.output_values)
    numbers.emplace_back(value.name, evaluate_cell(value.formula, lookup));
  return numbers;
}

void add_warnings(const Step& step, const Values& values, const Table* table,
                  std::vector<std::string>& warnings) {
  const auto add = [&](const std::string& text) {
    if (!text.empty()) warnings.push_back(step.label + ": " + text);
  };
  if (step.spec->warning) add(step.spec->warning(step, values));
  if (step.spec->table_warning != nullptr && table != nullptr)
    add(step.spec->table_warning(step, *table));
}

Execution execute(const Plan& plan, std::vector<Decoded> inputs, Lane& lane,
                  ExecutionHooks& hooks) {
  return Executor(plan, lane, hooks).execute(std::move(inputs));
}

Execution execute(const Plan& plan, std::vector<Decoded> inputs, Lane& lane) {
  ExecutionHooks lenient;
  return execute(plan, std::move(inputs), lane, lenient);
}

}  // namespace cytomill
