find_package(TIFF REQUIRED)
pkg_check_modules(OpenSlide REQUIRED IMPORTED_TARGET openslide)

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
# Pieces are joined on the host, with the cpu back end's runs and sums.
target_link_libraries(cytomill_slide
  PUBLIC cytomill_pipeline
  PRIVATE
    PkgConfig::OpenSlide TIFF::TIFF cytomill_codec cytomill_cpu cytomill_cpu_reference)
