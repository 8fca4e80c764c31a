add_library(cytomill_cpu_reference STATIC
  color.cpp
  edges.cpp
  filters.cpp
  masks.cpp
  reference_backend.cpp)
target_link_libraries(cytomill_cpu_reference PUBLIC cytomill_pipeline)
