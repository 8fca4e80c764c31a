# Recipes are built in as string literals. Changing or adding a file reruns this.
file(GLOB recipe_files CONFIGURE_DEPENDS recipes/*.recipe)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${recipe_files})
set(recipe_list "")
foreach(path IN LISTS recipe_files)
  cmake_path(GET path STEM name)
  file(READ ${path} text)
  string(APPEND recipe_list "recipe(\"${name}\", R\"recipe(${text})recipe\"),\n")
endforeach()
file(CONFIGURE OUTPUT recipe_list.inc CONTENT "@recipe_list@" @ONLY)

add_library(cytomill_pipeline STATIC
  steps/arguments.cpp
  steps/catalogue.cpp
  plan/step_cost.cpp
  plan/plan_cost.cpp
  language/evaluate.cpp
  execute/execute.cpp
  execute/given_numbers.cpp
  execute/shelf.cpp
  plan/label_inputs.cpp
  limits.cpp
  plan/outline_source.cpp
  language/parameters.cpp
  language/parser.cpp
  plan/plan.cpp
  language/program.cpp
  plan/quality.cpp
  recipes/recipes.cpp
  language/scanner.cpp
  spatial/annotation_set.cpp
  spatial/annotation_table.cpp
  spatial/density_grid.cpp
  spatial/density_map.cpp
  spatial/lettering.cpp
  spatial/placement.cpp
  spatial/restriction.cpp
  spatial/spatial_analysis.cpp
  steps/arithmetic.cpp
  steps/color.cpp
  steps/columns.cpp
  steps/drawing.cpp
  steps/lookups.cpp
  steps/summarize.cpp
  steps/tables.cpp
  steps/edges.cpp
  steps/filters.cpp
  steps/gaussian.cpp
  steps/geometry.cpp
  steps/learning.cpp
  steps/morphology.cpp
  steps/objects.cpp
  steps/partials.cpp
  steps/regions.cpp
  steps/segmentation.cpp
  steps/statistics.cpp
  steps/threshold.cpp
  steps/tone.cpp
  language/value_parser.cpp)
target_include_directories(cytomill_pipeline PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(cytomill_pipeline PUBLIC cytomill_core cytomill_network)
