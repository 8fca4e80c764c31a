#include "pipeline/steps/objects.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <iterator>
#include <numbers>
#include <numeric>

#include "core/base/refuse.h"
#include "core/base/text.h"
#include "pipeline/steps/families.h"
#include "pipeline/steps/learning.h"
#include "pipeline/steps/partials.h"

namespace cytomill {
namespace {

using enum Unit;

constexpr std::size_t kAreaColumn = 1;

// Each of these three lists is in the order of Measurements::of.
std::array<ColumnSpec, Measurements::kOfShape> shape_columns() {
  return {{
      {"label", "The object's number.", kNone, true, Role::kLabel},
      {"area", "Its number of pixels.", kSquarePixel, true},
      {"x", "Its centroid's column.", kPixel, false, Role::kX},
      {"y", "Its centroid's row.", kPixel, false, Role::kY},
      {"left", "The first column of its bounding box.", kPixel, true, Role::kLeft},
      {"top", "The first row of that box.", kPixel, true, Role::kTop},
      {"width", "That box's width.", kPixel, true, Role::kWidth},
      {"height", "That box's height.", kPixel, true, Role::kHeight},
      {"perimeter", "The length of its outline and its holes', as in scikit-image.", kPixel},
      {"major_axis", "The length of the ellipse that has its second moments.", kPixel},
      {"minor_axis", "That ellipse's width.", kPixel},
      {"eccentricity", "0 for a circle, and 1 for a line."},
      {"elongation", "major_axis / minor_axis. A line, whose minor axis is 0, counts as 1 wide."},
      {"orientation", "Of the major axis, in degrees from +x towards +y: above -90, and up to 90.",
       kDegree},
      {"thickness", "Twice the largest distance from one of its pixels to one that is not in it.",
       kPixel},
      {"slenderness", "area / thickness^2. Unlike elongation, it stays high for a bent rod."},
      {"touches_border", "1 if it has a pixel on the image's border, and else 0.", kNone, true},
  }};
}

std::array<ColumnSpec, Measurements::kOfIntensity> intensity_columns() {
  return {{
      {"mean", "The mean of its intensities.", kIntensity},
      {"min", "The lowest of them.", kIntensity},
      {"max", "The highest of them.", kIntensity},
      {"sum", "Their sum.", kIntensity},
      {"stddev", "Their standard deviation, dividing by their number.", kIntensity},
  }};
}

std::array<ColumnSpec, Measurements::kInMicrometres> micrometre_columns() {
  constexpr const char* kLength = "That length, in micrometres.";
  return {{
      {"area_um2", "The area, in square micrometres.", kSquareMicrometre},
      {"width_um", kLength, kMicrometre},
      {"height_um", kLength, kMicrometre},
      {"perimeter_um", kLength, kMicrometre},
      {"major_axis_um", kLength, kMicrometre},
      {"minor_axis_um", kLength, kMicrometre},
      {"thickness_um", kLength, kMicrometre},
  }};
}

// What follows the name of an intensity's column, for each channel of one image.
Words channel_suffixes(int channels, const std::string& image = "") {
  const std::string start = fmt::format("{}{}", image.empty() ? "" : "_", lowercase(image));
  if (channels == 1) return {start};
  Words suffixes;
  for (int i = 0; i < channels; ++i) suffixes.push_back(fmt::format("{}_{}", start, i));
  return suffixes;
}

// `suffixes` has an entry for each channel.
TableSchema object_schema(const Measurements& measured, const Words& suffixes) {
  TableSchema schema;
  schema.columns.reserve(measured.count());
  std::ranges::move(shape_columns(), std::back_inserter(schema.columns));
  for (const std::string& suffix : suffixes) {
    for (ColumnSpec& column : intensity_columns()) {
      column.name += suffix;
      schema.columns.push_back(std::move(column));
    }
  }
  if (measured.pixel_size_um > 0)
    std::ranges::move(micrometre_columns(), std::back_inserter(schema.columns));
  if (measured.full_score > 0)
    schema.columns.push_back({"score", "How sure a model is of it, from 0 to 1."});
  for (int i = 0; measured.has_medians && i < measured.channels; ++i)
    schema.columns.push_back(
        {"median" + suffixes[i], "The median of its intensities.", kIntensity});
  if (measured.has_parent) {
    schema.columns.push_back(
        {"parent", "The number of the parent that covers most of it.", kNone, true, Role::kParent});
  }
  return schema;
}

TableSchema measure_schema(const Step& step) {
  const Measurements measured = measurements(step);
  if (!step.arguments.is_list_of_words("intensity"))
    return object_schema(measured, channel_suffixes(measured.channels));
  Words suffixes;
  std::size_t operand = 1;
  for (const std::string& image : step.arguments.words("intensity")) {
    std::ranges::move(channel_suffixes(step.operands[operand++].shape.channels, image),
                      std::back_inserter(suffixes));
  }
  return object_schema(measured, suffixes);
}

// The columns that filter can test.
std::vector<std::string> measurement_names(const Measurements& measured) {
  std::vector<std::string> names;
  for (ColumnSpec& column : object_schema(measured, channel_suffixes(measured.channels)).columns)
    names.push_back(std::move(column.name));
  return names;
}

constexpr Measurements kGreyColumns{.width = 0, .height = 0, .channels = 1, .pixel_size_um = 1};
constexpr Measurements kColorColumns{.width = 0, .height = 0, .channels = 3, .pixel_size_um = 1};

ParameterSpec intensity_parameter() {
  ParameterSpec parameter =
      image_parameter("intensity", "The image whose values are measured inside each object.");
  parameter.required = false;
  return parameter;
}

std::string column_table() {
  std::string table = "| Column | Meaning |\n| --- | --- |\n";
  const auto add = [&](const ColumnSpec& column) {
    table += fmt::format("| `{}` | {} |\n", column.name, column.help);
  };
  std::ranges::for_each(shape_columns(), add);
  std::ranges::for_each(intensity_columns(), add);
  return table;
}

// The median is weighted by area, so that many small fragments do not move it.
std::string scale_warning(const Step& step, const Table& table) {
  constexpr std::size_t kLeastObjects = 5;
  constexpr Range kUsualRatios = {0.6, 1.7};
  if (!step.arguments.has("object_width") || step.arguments.number("object_width") == 0 ||
      table.rows() < kLeastObjects) {
    return "";
  }
  auto areas = std::get<std::vector<std::int64_t>>(table.columns[kAreaColumn].cells);
  std::ranges::sort(areas);
  auto median = areas.begin();
  for (std::int64_t rest = std::reduce(areas.begin(), areas.end()) / 2; rest > *median; ++median)
    rest -= *median;
  const double width = 2 * std::sqrt(static_cast<double>(*median) / std::numbers::pi);
  const double ratio = width / step.arguments.number("object_width");
  if (ratio >= kUsualRatios.low && ratio <= kUsualRatios.high) return "";
  const double scale = step.arguments.number("scale");
  return fmt::format(
      "the objects are about {:.0f} pixels wide, where a scale of {:.2g} expects {:.0f}; set "
      "scale={:.2g}",
      width, scale, step.arguments.number("object_width"),
      std::clamp(scale * ratio, kScaleLimits.low + 0.005, kScaleLimits.high));
}

std::vector<ParameterSpec> measure_parameters() {
  return {
      {.name = "intensity",
       .kind = ParameterKind::kResults,
       .help = "The image, or images, whose values are measured inside each object.",
       .accepts = Accepts::any_image()},
      {.name = "median",
       .kind = ParameterKind::kFlag,
       .help = "Adds the median of each intensity.",
       .default_value = "false"},
      {.name = "score",
       .kind = ParameterKind::kResult,
       .help = "A map from infer. Its highest level in each object, over 255, becomes a column.",
       .accepts = {{Type::kU8}, true}},
      {.name = "parent",
       .kind = ParameterKind::kResult,
       .help = "Labels. Adds the number of the one that covers most of each object: the lowest if "
               "they tie, and 0 if none covers any of it.",
       .accepts = Accepts::labels()},
      {.name = "object_width",
       .help = "Warns if the objects are under 0.6 or over 1.7 times this wide, unless it is 0.",
       .limits = {0, kMaxSide}},
      {.name = "scale",
       .help = "The scale at which the objects were found. That warning gives a better one.",
       .default_value = "1",
       .limits = kScaleLimits}};
}

StepSpec measure() {
  return {
      .name = "measure",
      .family = "objects",
      .help = "Makes a table with a row for each object.",
      .details =
          column_table() +
          "\nThe last five come with `intensity`, in that image's own units. For a colour image, "
          "each channel has its own, ending in `_0`, `_1` and `_2`. With a list of images, or with "
          "`inputs`, the columns also have the image's name, as in `mean_actin`. Lengths are in "
          "pixels. Where "
          "the pixel size is known, there are also `area_um2`, `width_um`, `height_um`, "
          "`perimeter_um`, `major_axis_um`, `minor_axis_um` and `thickness_um`.",
      .accepts = Accepts::labels(),
      .parameters = measure_parameters(),
      .values = {count_value()},
      .check =
          [](const Arguments& arguments) {
            if (arguments.flag("median") && !arguments.has("intensity"))
              refuse("median needs an image to measure; add intensity=NAME");
          },
      .result = table_shape,
      .table = measure_schema,
      .keeps_numbers_of = main_input,
      .tiling = Tiling::reduced(Reduction::kMeasurements),
      .work = [](const Step& step) { return object_sums_work(step, true); },
      .work_per_object = measuring_work,
      .table_warning = scale_warning,
      .examples = {"", "intensity=other", "intensity=color", "object_width=40 scale=2", "score=map",
                   "intensity=color score=map", "intensity=other median=true", "parent=seeds",
                   "intensity=[color other map] median=true score=map parent=input"},
  };
}

std::vector<ParameterSpec> filter_parameters() {
  std::vector<ParameterSpec> parameters = {
      intensity_parameter(),
      {.name = "touches_border",
       .kind = ParameterKind::kFlag,
       .help = "false drops the objects on the image's border, and true the others.",
       .default_value = "auto",
       .allows_auto = true},
      {.name = "renumber",
       .kind = ParameterKind::kFlag,
       .help = "false lets the objects keep their numbers, which leaves gaps.",
       .default_value = "true",
       .sets_shape = true}};
  for (const Measurements& columns : {kGreyColumns, kColorColumns}) {
    for (const std::string& name : measurement_names(columns)) {
      if (std::ranges::count(parameters, name, &ParameterSpec::name) > 0) continue;
      parameters.push_back(
          {.name = name, .kind = ParameterKind::kRange, .help = "A column of measure."});
    }
  }
  return parameters;
}

void check_columns(const Step& step) {
  const Measurements columns = measurements(step);
  const std::vector<std::string> names = measurement_names(columns);
  for (const ParameterSpec& parameter : step.spec->parameters) {
    const std::string& name = parameter.name;
    if (parameter.kind != ParameterKind::kRange || !step.arguments.has(name) ||
        std::ranges::count(names, name) > 0) {
      continue;
    }
    if (std::ranges::count(micrometre_columns(), name, &ColumnSpec::name) > 0) {
      refuse("{} needs the pixel size, which is not known; give it with --pixel-size", name);
    }
    if (columns.channels == 0) refuse("{} needs an image to measure; add intensity=NAME", name);
    if (columns.channels == 3) {
      refuse("intensity has 3 channels, so use {0}_0, {0}_1 or {0}_2, or make it grey", name);
    }
    refuse("intensity has one channel, so use {}, not {}", name.substr(0, name.size() - 2), name);
  }
}

bool limits_thickness(const Arguments& arguments) {
  return arguments.given("thickness") || arguments.given("thickness_um") ||
         arguments.given("slenderness");
}

StepSpec filter() {
  return {
      .name = "filter",
      .family = "objects",
      .help = "Keeps the objects whose measurements lie in every range that is given.",
      .details =
          "Each column of `measure` is a parameter, as in `filter area=20..500 "
          "elongation=3..`. The objects keep their order, and are numbered anew from 1, unless "
          "`renumber=false`.",
      .accepts = Accepts::labels(),
      .parameters = filter_parameters(),
      .values = {count_value()},
      .result = same_shape,
      .fit = check_columns,
      .keeps_numbers_of = [](const Step& step) -> std::optional<std::size_t> {
        if (step.arguments.flag("renumber")) return std::nullopt;
        return 0;
      },
      .tiling = Tiling::reduced(Reduction::kSelection),
      .work =
          [](const Step& step) { return object_sums_work(step, limits_thickness(step.arguments)); },
      .work_per_object = measuring_work,
      .examples = {"", "area=2..40 touches_border=false", "touches_border=true label=2..",
                   "renumber=false area=3..40", "renumber=false label=4..900 thickness=1.1..",
                   "x=3.. y=..20 left=1.. top=..30 width=2.. height=..9",
                   "perimeter=3.. major_axis=..30 minor_axis=1.. eccentricity=..0.95",
                   "elongation=1.2.. orientation=-45..60", "thickness=2.1..", "slenderness=..0.9",
                   "intensity=other mean=40.. min=..200 max=100.. sum=300.. stddev=1..",
                   "intensity=color mean_0=9.. min_0=..9e4 max_0=9.. sum_0=9.. stddev_0=1..",
                   "intensity=color mean_1=9.. min_1=..9e4 max_1=9.. sum_1=9.. stddev_1=1..",
                   "intensity=color mean_2=9.. min_2=..9e4 max_2=9.. sum_2=9.. stddev_2=1..",
                   "area_um2=0.3.. width_um=..5 height_um=..5 perimeter_um=..20",
                   "major_axis_um=..9 minor_axis_um=..4 thickness_um=0.7.."},
  };
}

}  // namespace

std::vector<StepSpec> object_steps() {
  return {measure(), filter()};
}

double object_sums_work(const Step& step, bool with_thickness) {
  const Measurements columns = measurements(step);
  const int ordered = columns.count() - columns.first_median();
  return (20 + 10 * columns.summed_channels() + 30 * ordered + (with_thickness ? 30 : 0)) *
         pixels_of(step);
}

double measuring_work(const Step& step) {
  return 1000.0 * (1 + measurements(step).channels);
}

Measurements measurements(const Step& step) {
  if (step.partial) return step.partial->columns;
  const Shape& labels = step.input_shape();
  Measurements columns{labels.width, labels.height, 0, step.pixel_size_um};
  for (const Operand& operand : std::span(step.operands).subspan(1, summed_images(step))) {
    if (operand.parameter->name == "score") {
      columns.full_score = 255;
    } else {
      columns.channels += operand.shape.channels;
    }
  }
  columns.has_medians = step.arguments.has("median") && step.arguments.flag("median");
  columns.has_parent = step.operand_index("parent").has_value();
  return columns;
}

std::size_t summed_images(const Step& step) {
  return step.operand_index("parent").value_or(step.operands.size()) - 1;
}

Criteria criteria(const Step& filter) {
  Criteria result{};
  result.needs_thickness = limits_thickness(filter.arguments);
  const std::vector<std::string> names = measurement_names(measurements(filter));
  for (std::size_t column = 0; column < names.size(); ++column) {
    const std::string& name = names[column];
    Range range;
    if (filter.arguments.given(name)) {
      if (name == "touches_border") {
        range.low = range.high = filter.arguments.flag(name) ? 1 : 0;
      } else {
        range = filter.arguments.range(name);
      }
    }
    result.low[column] = range.low;
    result.high[column] = range.high;
  }
  return result;
}

bool limits_perimeter(const Step& filter) {
  return filter.arguments.given("perimeter") || filter.arguments.given("perimeter_um");
}

Table object_table(const TableSchema& schema, std::span<const double> cells) {
  const std::size_t rows = cells.size() / schema.columns.size();
  const std::span<const double> areas = cells.subspan(kAreaColumn * rows, rows);
  const std::size_t objects = rows - std::ranges::count(areas, 0.0);
  Table table = schema.empty_table();
  for (std::size_t i = 0; i < table.columns.size(); ++i) {
    const std::span<const double> own = cells.subspan(i * rows, rows);
    const auto fill = [&]<class Cell>(std::vector<Cell>& kept) {
      if (objects == rows) return kept.assign(own.begin(), own.end());
      kept.reserve(objects);
      for (std::size_t row = 0; row < rows; ++row) {
        if (areas[row] != 0) kept.push_back(static_cast<Cell>(own[row]));
      }
    };
    std::visit(fill, table.columns[i].cells);
  }
  return table;
}

}  // namespace cytomill
