find_package(TBB CONFIG REQUIRED)
pkg_check_modules(Highway REQUIRED IMPORTED_TARGET libhwy)

add_library(cytomill_cpu STATIC
  block_pool.cpp
  components.cpp
  cpu_backend.cpp
  distance.cpp
  edges.cpp
  filters.cpp
  geometry.cpp
  landscape.cpp
  lazy_image.cpp
  levels.cpp
  masks.cpp
  morphology.cpp
  objects.cpp
  peaks.cpp
  points.cpp
  regions.cpp
  row_ring.cpp
  runs.cpp
  simd/filters.cpp
  simd/objects.cpp
  simd/points.cpp
  simd/regions.cpp
  simd/stencils.cpp
  simd/targets.cpp
  stages.cpp
  statistics.cpp
  stencils.cpp
  sums.cpp
  watershed.cpp
  workspace.cpp)
target_link_libraries(cytomill_cpu
  PUBLIC cytomill_pipeline
  PRIVATE PkgConfig::Highway TBB::tbb cytomill_cpu_reference)
# Each further target would compile every kernel once more.
target_compile_definitions(cytomill_cpu PRIVATE
  "HWY_DISABLED_TARGETS=(~(HWY_AVX3|HWY_AVX2|HWY_NEON|HWY_EMU128|HWY_SCALAR))")
# These change no result. They let the compiler vectorise comparisons and square roots.
target_compile_options(cytomill_cpu PRIVATE -fno-math-errno -fno-trapping-math)
