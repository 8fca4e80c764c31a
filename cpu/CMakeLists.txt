find_package(TBB CONFIG REQUIRED)
pkg_check_modules(Highway REQUIRED IMPORTED_TARGET libhwy)

add_library(cytomill_cpu STATIC
  cpu_backend.cpp
  kernels/enlarging.cpp
  kernels/histogram.cpp
  kernels/masks.cpp
  kernels/padded_heights.cpp
  kernels/points.cpp
  kernels/spectral_sums.cpp
  kernels/stencils.cpp
  network/convolution.cpp
  network/row_portable.cpp
  runs/runs.cpp
  runs/sums.cpp
  runtime/block_pool.cpp
  runtime/lazy_image.cpp
  runtime/row_ring.cpp
  runtime/stages.cpp
  runtime/workspace.cpp
  simd/box_means.cpp
  simd/filters.cpp
  simd/fourier.cpp
  simd/lab.cpp
  simd/objects.cpp
  simd/points.cpp
  simd/regions.cpp
  simd/resize.cpp
  simd/stencils.cpp
  simd/targets.cpp
  simd/windows.cpp)
add_step_files(cytomill_cpu cpu)
target_link_libraries(cytomill_cpu
  PUBLIC cytomill_pipeline
  PRIVATE PkgConfig::Highway TBB::tbb cytomill_cpu_reference)
# Each further target would compile every kernel once more.
target_compile_definitions(cytomill_cpu PRIVATE
  "HWY_DISABLED_TARGETS=(~(HWY_AVX3|HWY_AVX2|HWY_NEON|HWY_EMU128|HWY_SCALAR))")
# These change no result. They let the compiler vectorise comparisons and square roots.
target_compile_options(cytomill_cpu PRIVATE -fno-math-errno -fno-trapping-math)

# add_row_kernel(NAME FLAG...) compiles the networks' innermost loop for one instruction set.
function(add_row_kernel name)
  add_library(cytomill_row_${name} OBJECT network/row_x86.cpp)
  target_include_directories(cytomill_row_${name} PRIVATE ${PROJECT_SOURCE_DIR})
  target_compile_definitions(cytomill_row_${name} PRIVATE CYTOMILL_ROW_KERNEL=convolve_row_${name})
  target_compile_options(cytomill_row_${name} PRIVATE ${ARGN})
  target_link_libraries(cytomill_cpu PRIVATE cytomill_row_${name})
endfunction()
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  add_row_kernel(avx2 -mavx2)
  add_row_kernel(avx_vnni -mavx2 -mavxvnni)
  add_row_kernel(avx512_vnni -mavx512f -mavx512vnni)
endif()
