find_package(TBB CONFIG REQUIRED)
pkg_check_modules(Highway REQUIRED IMPORTED_TARGET libhwy)

add_library(cytomill_cpu STATIC
  cpu_backend.cpp
  kernels/histogram.cpp
  kernels/masks.cpp
  kernels/padded_heights.cpp
  kernels/points.cpp
  kernels/stencils.cpp
  runs/runs.cpp
  runs/sums.cpp
  runtime/block_pool.cpp
  runtime/lazy_image.cpp
  runtime/row_ring.cpp
  runtime/stages.cpp
  runtime/workspace.cpp
  simd/filters.cpp
  simd/objects.cpp
  simd/points.cpp
  simd/regions.cpp
  simd/stencils.cpp
  simd/targets.cpp)
add_step_files(cytomill_cpu cpu)
target_link_libraries(cytomill_cpu
  PUBLIC cytomill_pipeline
  PRIVATE PkgConfig::Highway TBB::tbb cytomill_cpu_reference)
# Each further target would compile every kernel once more.
target_compile_definitions(cytomill_cpu PRIVATE
  "HWY_DISABLED_TARGETS=(~(HWY_AVX3|HWY_AVX2|HWY_NEON|HWY_EMU128|HWY_SCALAR))")
# These change no result. They let the compiler vectorise comparisons and square roots.
target_compile_options(cytomill_cpu PRIVATE -fno-math-errno -fno-trapping-math)
