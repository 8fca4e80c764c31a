#include <random>

#include "pipeline/language/parser.h"
#include "pipeline/limits.h"
#include "pipeline/recipes/recipes.h"
#include "tests/unit/support/support.h"
#include "tests/unit/support/test_catalogue.h"

namespace cytomill::test {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

Arguments probe(const std::string& arguments, const Overrides& overrides = {}) {
  return compile_text(arguments, {.overrides = overrides}).steps.back().arguments;
}

std::vector<std::string> outputs_of(const std::string& text, const CompileOptions& options = {}) {
  std::vector<std::string> names;
  for (const Output& output : compile_text(text, options).outputs) {
    names.push_back(output.name + ":" + std::to_string(output.slot));
  }
  return names;
}

std::string repeated(const std::string& text, std::size_t times) {
  std::string result;
  for (std::size_t i = 0; i < times; ++i) result += text;
  return result;
}

TEST(Language, ReadsNumbersAndArithmetic) {
  const std::vector<std::pair<std::string, double>> cases = {
      {"5", 5},           {"-2.5", -2.5},   {"+.5", 0.5},     {"5.", 5},
      {"1e-3", 0.001},    {"(1+2*3)", 7},   {"((1+2)*3)", 9}, {"(8/4/2)", 1},
      {"(8 - 4 - 2)", 2}, {"(2 * -3)", -6}, {"-(1 + 1)", -2}, {"( - 2 - -3 )", 1}};
  for (const auto& [text, value] : cases)
    EXPECT_EQ(probe("probe x=" + text).number("x"), value) << text;
}

TEST(Language, RoundsAComputedIntegerHalfUp) {
  EXPECT_EQ(probe("probe n=(5/2)").integer("n"), 3);
  EXPECT_EQ(probe("probe n=(-5/2)").integer("n"), -2);
  EXPECT_EQ(probe("probe n=(0.49999999999999994)").integer("n"), 0);
  EXPECT_EQ(probe("param a=(7/2)\nprobe n=$a").integer("n"), 4);
}

TEST(Language, ReadsRanges) {
  EXPECT_EQ(probe("probe span=20..500").range("span"), (Range{20, 500}));
  EXPECT_EQ(probe("probe span=2.. n=1").range("span"), (Range{2, kUnbounded}));
  EXPECT_EQ(probe("probe span=..16").range("span"), (Range{-kUnbounded, 16}));
  EXPECT_EQ(probe("probe span=-1.5..-.5").range("span"), (Range{-1.5, -0.5}));
  EXPECT_EQ(probe("param s=2\nprobe span=(20*$s*$s)..").range("span"), (Range{80, kUnbounded}));
  EXPECT_EQ(probe("param a=1 b=3\nprobe span=$a..$b").range("span"), (Range{1, 3}));
}

TEST(Language, ReadsListsAndMatrices) {
  const Matrix square{2, 2, {1, -2, 3, 4}};
  for (const char* text :
       {"[1 -2; 3 4]", "[1,-2;3,4]", "[ 1, -2 ; 3, (2*2); ]", "[\n1 -2 # top\r\n3 4\n]"}) {
    EXPECT_EQ(probe(std::string("probe grid=") + text).matrix("grid"), square) << text;
  }
  EXPECT_EQ(probe("probe grid=[.5 1]").matrix("grid"), (Matrix{1, 2, {0.5, 1}}));
}

TEST(Language, ReadsWordsFlagsAndDefaults) {
  EXPECT_TRUE(probe("probe on=TRUE").flag("on"));
  EXPECT_FALSE(probe("probe").flag("on"));
  EXPECT_EQ(probe("probe ways=8").word("ways"), "8");
  EXPECT_TRUE(probe("gaussian size=auto sigma=2").is_auto("size"));
  EXPECT_FALSE(probe("gaussian size=auto sigma=2").given("size"));
}

TEST(Language, OverridesParametersOfAnyForm) {
  const std::string text =
      "param k=1 twice=(2*$k), span=1..2\nparam on\nprobe x=$twice span=$span on=$on";
  const Arguments arguments = probe(text, {{"K", "4"}, {"span", " ..9 "}, {"on", "true"}});
  EXPECT_EQ(arguments.number("x"), 8);
  EXPECT_EQ(arguments.range("span"), (Range{-kUnbounded, 9}));
  EXPECT_TRUE(arguments.flag("on"));
}

TEST(Language, GivesOneMeaningToTextHoweverItIsTyped) {
  for (const char* text :
       {"gray | gaussian size=5 as smooth | canny low=20 high=50 from=smooth",
        "gray|gaussian size=5 as smooth|canny low=20 high=50",
        "\xEF\xBB\xBF# note\r\n\r\ngrey\r\n\tgaussian\tsize = 5 as smooth # \xC2\xB5m\r\ncanny "
        "low=20, high=50\r\n",
        "GRAY |\r  Gaussian SIZE=5 AS smooth\r| Canny\xC2\xA0Low=20.0 High=5e1 FROM=Smooth |"}) {
    const Program program = compile_text(text);
    ASSERT_EQ(program.steps.size(), 3) << text;
    EXPECT_EQ(program.steps[0].spec->name, "gray");
    EXPECT_EQ(program.steps[1].arguments.integer("size"), 5);
    EXPECT_EQ(program.steps[1].name, "smooth");
    EXPECT_EQ(program.steps[2].operands[0].slot, 2);
    EXPECT_EQ(program.steps[2].arguments.number("low"), 20);
    EXPECT_EQ(program.steps[2].arguments.number("high"), 50);
  }
}

TEST(Language, ChoosesOutputs) {
  const std::string named = "gray as g | gaussian as s | canny as e\noutput e, s";
  EXPECT_THAT(outputs_of("gray | canny"), ElementsAre("result:2"));
  EXPECT_THAT(outputs_of("gray | canny as e"), ElementsAre("e:2"));
  EXPECT_THAT(outputs_of("output input"), ElementsAre("input:0"));
  EXPECT_THAT(outputs_of(named), ElementsAre("e:3", "s:2"));
  EXPECT_THAT(outputs_of(named, {.keep = {"input", "E"}}), ElementsAre("e:3", "s:2", "input:0"));
  EXPECT_THAT(outputs_of(named, {.only = {"g"}}), ElementsAre("g:1"));
  EXPECT_THAT(outputs_of("gray | canny", {.keep = {"result"}, .only = {"step1"}}),
              ElementsAre("step1:1", "result:2"));
}

TEST(Language, ReadsNamedInputs) {
  const Program program =
      compile_text("canny | number_objects | tabulate intensity=gfp | gray from=dapi",
                   {.inputs = {"dapi", "gfp"}, .keep = {"input"}});
  EXPECT_EQ(program.steps[0].operands[0].slot, 0);
  EXPECT_EQ(program.steps[2].operands[0].slot, 3);
  EXPECT_EQ(program.steps[2].operands[1].slot, 1);
  EXPECT_EQ(program.steps[3].operands[0].slot, 0);
  EXPECT_EQ(program.outputs[1].slot, 0);
}

TEST(Language, NamesTheStepTheParameterAndTheRemedy) {
  const std::vector<std::pair<std::string, std::string>> mistakes = {
      {"gray | guassian", "step 2: there is no step called 'guassian'; did you mean 'gaussian'?"},
      {"number-objects", "did you mean 'number_objects'?"},
      {"gray\n\ngaussian sgima=1",
       "step 2 (gaussian), line 3: there is no parameter 'sgima'; did you mean 'sigma'?"},
      {"gaussian size=4",
       "step 1 (gaussian): size must be an odd whole number from 1 to 801, or auto, not 4"},
      {"gaussian size=4.5", "not 4.5"},
      {"gaussian size=803", "from 1 to 801"},
      {"gaussian sigma=0", "sigma must be a number from 0.1 to 100"},
      {"gaussian sigma=nan", "not 'nan'"},
      {"gaussian sigma=1..2", "not '1..2'"},
      {"gaussian sigma=1e999", "sigma: the number '1e999' is out of range"},
      {"gaussian sigma=1,5", "sigma: a decimal comma"},
      {"gaussian sigma=(2*1,5)", "decimal comma"},
      {"probe grid=[0,5 0,5]", "decimal comma"},
      {"gaussian sigma=2*3", "arithmetic goes in parentheses"},
      {"gaussian sigma=(2\xC3\x97 3)", "write plain ASCII"},
      {"gaussian sigma=(1/0)", "sigma: division by zero"},
      {"probe x=(1e300*1e300)", "overflows"},
      {"gaussian sigma=(1+2", "closing parenthesis, but the line ends"},
      {"gaussian sigma=(scale*2)", "write $scale for a parameter"},
      {"gaussian sigma=2px", "expected a space after '2', but found 'px'"},
      {"gaussian sigma=", "sigma: expected a value"},
      {"gaussian 5", "written NAME=VALUE, but found '5'"},
      {"gray gaussian", "put | before it"},
      {"gaussian size=3 SIZE=5", "size is given twice"},
      {"canny norm=l3", "norm cannot be 'l3'; did you mean 'l2'? Use l2 or l1"},
      {"canny low=9 high=5", "low (9) must not be above high (5)"},
      {"canny low=9", "low needs high"},
      {"canny high=9 high_ratio=0.5", "give high or high_ratio, not both"},
      {"canny as a | canny low=a.low", "low needs high"},
      {"canny low=-1 high=5", "low must be a number of 0 or more"},
      {"probe span=5..1", "put the smaller end first"},
      {"probe span=..", "at least one end"},
      {"probe span=5", "span must be a range"},
      {"probe grid=[1 2; 3]", "has 2 numbers, and another has 1"},
      {"probe grid=[1 2", "closing bracket"},
      {"probe grid=[]", "empty"},
      {"probe on=yes", "true or false"},
      {"canny | number_objects | tabulate", "intensity is required"},
      {"gray as smooth | canny from=smoth",
       "from: no input or earlier result is called 'smoth'; did you mean 'smooth'?"},
      {"gray from=later | gray as later", "no input or earlier result is called 'later'"},
      {"gray as a | gray as A", "the name 'A' is already in use"},
      {"gray as input", "already in use"},
      {"gray as step7", "kept for steps"},
      {"gray as ../x", "a name after 'as'"},
      {"gray as a\noutput b", "output: no input or earlier result is called 'b'"},
      {"canny as e | probe x=e.hihg", "x: e has no value 'hihg'; did you mean 'high'?"},
      {"probe x=input.width", "the input 'input' has no values"},
      {"gaussian sigma=$s", "$s is not declared; add 'param s=DEFAULT'"},
      {"param scale=1\ngaussian sigma=$scael", "did you mean '$scale'?"},
      {"param x\ngray", "parameter x: it is required; give it with --set x=VALUE"},
      {"param x=1\nparam X=2\ngray", "declared twice"},
      {"param x=$x\ngray", "$x is not declared"},
      {"param w=l1\nprobe x=($w+1)", "$w is 'l1', but a number is needed"},
      {"param x=step1.low\ncanny", "fixed before any step runs"},
      {"# nothing", "the pipeline has no steps"},
      {std::string("gray\0", 5), "found '\\x00'"},
  };
  for (const auto& mistake : mistakes) {
    EXPECT_THAT(refusal([&] { compile_text(mistake.first); }), HasSubstr(mistake.second));
  }
}

TEST(Language, RefusesWrongRequestOptions) {
  const auto refused = [](const CompileOptions& options) {
    return refusal([&] { compile_text("param scale=1\ngray as grey", options); });
  };
  EXPECT_THAT(refused({.overrides = {{"scael", "2"}}}), HasSubstr("did you mean 'scale'?"));
  EXPECT_THAT(refused({.overrides = {{"scale", "2 | gray"}}}),
              HasSubstr("nothing after the value"));
  EXPECT_THAT(refused({.keep = {"gray"}}), HasSubstr("keep: no input or earlier result"));
  EXPECT_THAT(refused({.inputs = {"input", "a/b"}}), HasSubstr("input 2: 'a/b' is not a name"));
  EXPECT_THAT(refused({.inputs = {"dapi", "input"}}), HasSubstr("already in use"));
}

TEST(Language, RefusesWhatIsPastALimit) {
  const auto refused = [](const std::string& text) { return refusal([&] { compile_text(text); }); };
  EXPECT_EQ(compile_text(repeated("gray|", Limits{}.steps)).steps.size(), Limits{}.steps);
  EXPECT_THAT(refused(repeated("gray|", Limits{}.steps + 1)),
              HasSubstr("more steps than the limit of 256"));
  EXPECT_THAT(refused(repeated(" ", kMaxPipelineBytes + 1)), HasSubstr("the limit is 262144"));
  EXPECT_THAT(refused("probe x=" + repeated("(", 100'000)), HasSubstr("nested deeper"));
  EXPECT_THAT(refused(repeated("a", 100'000)), ::testing::SizeIs(::testing::Lt(200)));
  EXPECT_THAT(
      refused("param m=[" + repeated("1 ", 50'000) + "]\n" + repeated("probe grid=$m\n", 200)),
      HasSubstr("more numbers in the arguments than the limit"));
}

TEST(Language, AcceptsOrRefusesAnyJumbleOfTokens) {
  const std::vector<std::string> tokens = {
      "probe ", "canny ", "param a", "output ", " as a", "x=",      "n=",   "span=",
      "grid=",  "ways=",  "from=",   "=",       "$a",    "a.count", "(",    ")",
      "[",      "]",      ";",       ",",       "..",    "-",       "*",    "1",
      ".5",     " ",      "|",       "\n",      "#",     "auto",    "input"};
  std::mt19937 random(7);
  int accepted = 0;
  for (int trial = 0; trial < 30'000; ++trial) {
    std::string text = "probe ";
    for (unsigned i = random() % 8; i > 0; --i) text += tokens[random() % tokens.size()];
    const std::string outcome = refusal([&] { compile_text(text); });
    ASSERT_NE(outcome, "(another kind of error)") << text;
    accepted += outcome == "(not refused)" ? 1 : 0;
  }
  EXPECT_GT(accepted, 1000);
}

TEST(Recipes, AllCompileAndExplainThemselves) {
  ASSERT_FALSE(recipes().empty());
  for (const Recipe& recipe : recipes()) {
    CompileOptions options{.keep = {"overlay"}};
    if (recipe.name == "cutout") options.overrides = {{"x", "1"}, {"y", "1"}};
    EXPECT_GT(compile(recipe.pipeline, options).outputs.size(), 1U) << recipe.name;
    EXPECT_NE(recipe.pipeline.help, "") << recipe.name;
    for (const ParameterSyntax& parameter : recipe.pipeline.parameters) {
      EXPECT_NE(parameter.help, "") << recipe.name << ": " << parameter.name;
    }
  }
  EXPECT_THAT(refusal([] { find_recipe("edge"); }), HasSubstr("did you mean 'edges'?"));
}

}  // namespace
}  // namespace cytomill::test
