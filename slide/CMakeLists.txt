find_package(TIFF REQUIRED)
# Its pkg-config file would ask for the headers of everything that it links, down to X11's.
find_path(OPENSLIDE_INCLUDE_DIR openslide.h PATH_SUFFIXES openslide REQUIRED)
find_library(OPENSLIDE_LIBRARY openslide REQUIRED)

add_library(cytomill_slide STATIC
  one_piece.cpp
  output/delivery.cpp
  output/level_transform.cpp
  output/outliner.cpp
  output/spatial_results.cpp
  process.cpp
  read/open.cpp
  read/openslide_reader.cpp
  read/projected.cpp
  read/slide.cpp
  read/unpacked_image.cpp
  read/view.cpp
  reduce/clumps.cpp
  reduce/floods.cpp
  reduce/labels.cpp
  reduce/objects.cpp
  reduce/seams.cpp
  reduce/statistics.cpp
  reduce/tables.cpp
  slide_plan.cpp
  store/spool.cpp
  store/stores.cpp
  store/tiled_labels.cpp
  tiling/annotated_tiles.cpp
  tiling/dependencies.cpp
  tiling/graph.cpp
  tiling/overlap.cpp
  tiling/pass.cpp
  tiling/pass_plan.cpp
  tiling/pixel_set.cpp
  tiling/tile_job.cpp
  tiling/tile_workers.cpp
  tiling/tiled_run.cpp
  tiling/tissue.cpp)
target_include_directories(cytomill_slide SYSTEM PRIVATE ${OPENSLIDE_INCLUDE_DIR})
target_link_libraries(cytomill_slide
  PUBLIC cytomill_pipeline
  PRIVATE ${OPENSLIDE_LIBRARY} TIFF::TIFF cytomill_codec)
