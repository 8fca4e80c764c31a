add_library(cytomill_cpu_reference STATIC
  kernels/histogram.cpp kernels/points.cpp kernels/stencils.cpp reference_backend.cpp)
add_step_files(cytomill_cpu_reference reference)
target_link_libraries(cytomill_cpu_reference PUBLIC cytomill_pipeline)
