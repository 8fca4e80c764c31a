add_library(cytomill_cpu_reference STATIC
  components.cpp
  distance.cpp
  edges.cpp
  filters.cpp
  flooding.cpp
  geometry.cpp
  levels.cpp
  morphology.cpp
  objects.cpp
  points.cpp
  reference_backend.cpp
  regions.cpp
  statistics.cpp
  stencils.cpp)
target_link_libraries(cytomill_cpu_reference PUBLIC cytomill_pipeline)
