add_library(cytomill_cpu_reference STATIC
  edges.cpp
  filters.cpp
  geometry.cpp
  levels.cpp
  morphology.cpp
  points.cpp
  reference_backend.cpp
  statistics.cpp
  stencils.cpp)
target_link_libraries(cytomill_cpu_reference PUBLIC cytomill_pipeline)
