find_package(TBB CONFIG REQUIRED)
pkg_check_modules(Highway REQUIRED IMPORTED_TARGET libhwy)

add_library(cytomill_cpu STATIC
  runtime/block_pool.cpp
  steps/segmentation/holes.cpp
  cpu_backend.cpp
  steps/segmentation/distance.cpp
  steps/edges.cpp
  steps/filters.cpp
  steps/geometry.cpp
  kernels/padded_heights.cpp
  runtime/lazy_image.cpp
  kernels/histogram.cpp
  kernels/masks.cpp
  steps/morphology.cpp
  steps/objects.cpp
  steps/segmentation/peaks.cpp
  kernels/points.cpp
  steps/regions.cpp
  runtime/row_ring.cpp
  runs/runs.cpp
  simd/filters.cpp
  simd/objects.cpp
  simd/points.cpp
  simd/regions.cpp
  simd/stencils.cpp
  simd/targets.cpp
  runtime/stages.cpp
  steps/statistics.cpp
  kernels/stencils.cpp
  runs/sums.cpp
  steps/segmentation/watershed.cpp
  runtime/workspace.cpp)
target_link_libraries(cytomill_cpu
  PUBLIC cytomill_pipeline
  PRIVATE PkgConfig::Highway TBB::tbb cytomill_cpu_reference)
# Each further target would compile every kernel once more.
target_compile_definitions(cytomill_cpu PRIVATE
  "HWY_DISABLED_TARGETS=(~(HWY_AVX3|HWY_AVX2|HWY_NEON|HWY_EMU128|HWY_SCALAR))")
# These change no result. They let the compiler vectorise comparisons and square roots.
target_compile_options(cytomill_cpu PRIVATE -fno-math-errno -fno-trapping-math)
