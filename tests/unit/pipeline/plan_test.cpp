#include "pipeline/plan/plan.h"

#include "tests/unit/support/support.h"
#include "tests/unit/support/test_catalogue.h"

namespace cytomill::test {
namespace {

using ::testing::ElementsAre;
using ::testing::Field;
using ::testing::HasSubstr;

constexpr Shape kRgb{Type::kU8, 32, 10, 3};
constexpr Shape kGray{Type::kU16, 32, 10, 1};

Plan plan_of(const std::string& text, const std::vector<Shape>& inputs,
             CompileOptions options = {}) {
  if (inputs.size() > 1) options.inputs.emplace_back("second");
  return make_plan(compile_text(text, options), inputs,
                   [](std::span<const Step> chain) { return chain.size(); });
}

// With a back end that fuses all that it may.
std::vector<std::string> stages_of(const std::string& text, const CompileOptions& options = {}) {
  std::vector<std::string> names;
  for (const Stage& stage : plan_of(text, {kRgb}, options).stages) names.push_back(stage.name);
  return names;
}

TEST(Plan, FusesOnlyResultsThatNothingElseReads) {
  const std::string text = "gray as g | gaussian as s | canny";
  EXPECT_THAT(stages_of(text), ElementsAre("gray+gaussian+canny"));
  EXPECT_THAT(stages_of(text, {.keep = {"g"}}), ElementsAre("gray", "gaussian+canny"));
  EXPECT_THAT(stages_of(text + " as a | canny from=s\noutput a, result"),
              ElementsAre("gray+gaussian", "canny", "canny"));
  EXPECT_THAT(stages_of(text + " | gaussian"), ElementsAre("gray+gaussian+canny", "gaussian"));
}

TEST(Plan, AFusedStageReadsTheOtherOperandsOfAllItsSteps) {
  const Plan plan =
      plan_of("gray as g | invert from=input | add with=g | subtract with=second", {kRgb, kGray});
  ASSERT_EQ(plan.stages.size(), 2);
  EXPECT_EQ(plan.stages[1].name, "invert+add+subtract");
  EXPECT_THAT(
      plan.stages[1].operands(),
      ElementsAre(Field(&Operand::slot, 0), Field(&Operand::slot, 2), Field(&Operand::slot, 1)));
  EXPECT_THAT(plan.stages[1].last_uses, ::testing::UnorderedElementsAre(0, 1, 2));
}

TEST(Plan, RunsOnlyWhatTheOutputsNeed) {
  EXPECT_THAT(stages_of("gray as g | gaussian | canny", {.only = {"g"}}), ElementsAre("gray"));
  EXPECT_THAT(stages_of("gray", {.only = {"input"}}), ElementsAre());
  EXPECT_THAT(stages_of("gray | canny as e | probe from=input x=e.high"),
              ElementsAre("gray+canny", "probe"));
}

TEST(Plan, FreesEachResultAfterItsLastUse) {
  const Plan plan =
      make_plan(compile_text("gray as g | gaussian | gaussian | canny\noutput g, result"),
                std::vector{kRgb}, [](std::span<const Step>) { return 1; });
  EXPECT_THAT(plan.stages[0].last_uses, ElementsAre(0));
  EXPECT_THAT(plan.stages[1].last_uses, ElementsAre());
  EXPECT_THAT(plan.stages[2].last_uses, ElementsAre(2));
  EXPECT_THAT(plan.stages[3].last_uses, ElementsAre(3));
}

TEST(Plan, FollowsTypesThroughMasksLabelsAndTables) {
  const Plan plan = plan_of("number_objects | tabulate intensity=second", {kGray, kRgb});
  EXPECT_EQ(plan.stages[0].steps[0].operands[0].shape, kGray.plane(Type::kMask));
  EXPECT_EQ(plan.shapes[2], kGray.plane(Type::kLabels));
  EXPECT_EQ(plan.shapes[3].type, Type::kTable);
  EXPECT_EQ(plan_of("canny | gaussian", {kGray}).shapes.back(), kGray.plane(Type::kU8));
}

TEST(Plan, RefusesTheWrongKindOfInput) {
  const auto refused = [](const std::string& text, const std::vector<Shape>& inputs) {
    return refusal([&] { plan_of(text, inputs); });
  };
  EXPECT_EQ(refused("gaussian | canny", {kRgb}),
            "step 2 (canny): its input must have one channel, but it has 3; put 'gray' or "
            "'channel' first");
  EXPECT_THAT(refused("tabulate intensity=input", {kGray}),
              HasSubstr("its input must be labels, but it is 32x10 u16"));
  EXPECT_THAT(refused("number_objects | tabulate intensity=input | number_objects", {kGray}),
              HasSubstr("must be mask, but it is table"));
  EXPECT_THAT(refused("number_objects | tabulate intensity=second", {kGray, {Type::kU8, 5, 5, 1}}),
              HasSubstr("intensity is 5x5 u8, but the step's input is 32x10 labels"));
}

}  // namespace
}  // namespace cytomill::test
