#include "pipeline/steps/regions.h"

#include "pipeline/steps/families.h"

namespace cytomill {
namespace {

StepSpec regions() {
  return {
      .name = "regions",
      .family = "regions",
      .help = "Divides the whole image into regions of like colour, grown from automatic seeds.",
      .details =
          "It follows Shih and Cheng's seeded region growing, on YCbCr rounded to thousandths. "
          "Regions are 4-connected. A pixel's roughness is the sum of the channels' standard "
          "deviations over 3×3 pixels, with the replicated border, and its similarity is "
          "`1 - roughness / the highest roughness`. A seed is above `similarity`, and differs from "
          "each of its eight neighbours by less than `distance` times its own colour's length. "
          "Connected seeds form a region; with none, the image is one region.\n\n"
          "In each round, every pixel that touches a region joins the touching one whose mean "
          "colour is nearest, or the first of equals, and then the means are updated.",
      .accepts = Accepts::any_image(),
      .parameters = {{.name = "similarity",
                      .help = "auto uses Otsu's method. Try 0.9 for small photographs, and 0.96 to "
                              "0.985 for large ones.",
                      .default_value = "auto",
                      .allows_auto = true,
                      .limits = {0, 1}},
                     {.name = "distance",
                      .help = "Usually from 0.01 to 0.09.",
                      .default_value = "0.05",
                      .limits = {0, 1000}},
                     rgb_white_parameter()},
      .values = {count_value(), {"similarity", "The similarity that seeds had to exceed."}},
      .result = plane_of<Type::kLabels>,
      .tiling = Tiling::whole_image(),
      .kernel_size = fixed_pixels<3>,
      .work = work_per_pixel<200>,
      .examples = {"", "similarity=0.9 distance=0.09", "similarity=0.3 distance=0.6 white=4095",
                   "similarity=1"},
  };
}

std::optional<std::size_t> numbers_kept_by_merging(const Step& step) {
  const bool renumbers = step.arguments.is_auto("renumber") ? !step.operands.front().numbered_by
                                                            : step.arguments.flag("renumber");
  if (renumbers) return std::nullopt;
  return 0;
}

StepSpec merge_regions() {
  return {
      .name = "merge_regions",
      .family = "regions",
      .help = "Joins neighbouring regions of like colour, and then those that are too small.",
      .details =
          "Two regions with the mean YCbCr colours a and b are `|a - b| / min(|a|, |b|)` apart. In "
          "each round, every region joins its nearest 4-adjacent one, or the first of equals, if "
          "that is closer than `distance`. This goes on until none joins, or for 64 rounds. Then, "
          "likewise, regions under `min_area` join their nearest, until none is left that has a "
          "neighbour. The background stays 0.",
      .accepts = Accepts::labels(),
      .parameters = {image_parameter("image", "The picture whose colours are compared."),
                     {.name = "distance",
                      .help = "0 joins only small regions.",
                      .default_value = "0.07",
                      .limits = {0, 1000}},
                     {.name = "min_area",
                      .kind = ParameterKind::kInteger,
                      .help = "In pixels.",
                      .default_value = "0",
                      .limits = {0, 2e9}},
                     {.name = "renumber",
                      .kind = ParameterKind::kFlag,
                      .help = "true numbers the regions anew, and false gives each the lowest "
                              "number among its parts. auto keeps the numbers that an input came "
                              "with, and no others.",
                      .default_value = "auto",
                      .allows_auto = true,
                      .sets_shape = true},
                     rgb_white_parameter()},
      .values = {count_value()},
      .result = same_shape,
      .keeps_numbers_of = numbers_kept_by_merging,
      .tiling = Tiling::whole_image(),
      .work = work_per_pixel<100>,
      .examples = {"image=color", "image=other distance=0.2 min_area=30 white=300 renumber=true",
                   "image=color distance=0 min_area=500 renumber=false"},
  };
}

}  // namespace

std::vector<StepSpec> region_steps() {
  return {regions(), merge_regions()};
}

MergeRule merge_rule(const Arguments& arguments) {
  return {arguments.number("distance"), arguments.integer("min_area")};
}

}  // namespace cytomill
