add_library(cytomill_cpu_reference STATIC
  steps/segmentation/holes.cpp
  steps/segmentation/distance.cpp
  steps/edges.cpp
  steps/filters.cpp
  steps/segmentation/peaks.cpp
  steps/geometry.cpp
  kernels/histogram.cpp
  steps/morphology.cpp
  steps/objects.cpp
  kernels/points.cpp
  reference_backend.cpp
  steps/regions.cpp
  steps/statistics.cpp
  kernels/stencils.cpp)
target_link_libraries(cytomill_cpu_reference PUBLIC cytomill_pipeline)
