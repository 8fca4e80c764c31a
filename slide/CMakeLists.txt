find_package(TIFF REQUIRED)
# Its pkg-config file would ask for the headers of everything that it links, down to X11's.
find_path(OPENSLIDE_INCLUDE_DIR openslide.h PATH_SUFFIXES openslide REQUIRED)
find_library(OPENSLIDE_LIBRARY openslide REQUIRED)

add_library(cytomill_slide STATIC
  census.cpp
  clumps.cpp
  commission.cpp
  crew.cpp
  delivery.cpp
  floods.cpp
  graph.cpp
  labels.cpp
  levels.cpp
  objects.cpp
  one_piece.cpp
  open.cpp
  openslide_reader.cpp
  outliner.cpp
  pass.cpp
  placement.cpp
  process.cpp
  schedule.cpp
  seams.cpp
  slide.cpp
  spool.cpp
  statistics.cpp
  stores.cpp
  tiles.cpp
  tissue.cpp
  view.cpp)
target_include_directories(cytomill_slide SYSTEM PRIVATE ${OPENSLIDE_INCLUDE_DIR})
# Pieces are joined on the host, with the cpu back end's runs and sums.
target_link_libraries(cytomill_slide
  PUBLIC cytomill_pipeline
  PRIVATE
    ${OPENSLIDE_LIBRARY} TIFF::TIFF cytomill_codec cytomill_cpu cytomill_cpu_reference)
