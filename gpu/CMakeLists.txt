if(NOT CYTOMILL_CUDA)
  add_library(cytomill_gpu STATIC without_cuda.cpp)
  target_link_libraries(cytomill_gpu PUBLIC cytomill_pipeline)
  return()
endif()

find_package(CUDAToolkit 13.0 REQUIRED)
# NVIDIA's wheel, which NVJPEG_ROOT may point to, has only the versioned file name.
find_path(NVJPEG_INCLUDE_DIR nvjpeg.h REQUIRED
  HINTS ${CUDAToolkit_INCLUDE_DIRS} ${NVJPEG_ROOT}/include)
find_library(NVJPEG_LIBRARY NAMES nvjpeg libnvjpeg.so.13 REQUIRED
  HINTS ${CUDAToolkit_LIBRARY_DIR} ${NVJPEG_ROOT}/lib)

add_library(cytomill_gpu STATIC
  band_filters.cu
  byte_points.cu
  convolve.cu
  cuda_handles.cpp
  device.cpp
  distance.cu
  edges.cu
  event_clock.cpp
  gaussian.cu
  geometry.cu
  gpu_backend.cpp
  hardware_jpeg.cpp
  hysteresis.cu
  jpeg_color.cu
  labels.cu
  levels.cu
  mask_deflate.cu
  masks.cu
  median.cu
  memory_pool.cpp
  morphology.cu
  objects.cu
  peaks.cu
  percentiles.cu
  points.cu
  prefix_sum.cu
  regions.cu
  self_test.cpp
  sliding.cu
  squares.cu
  stages.cpp
  statistics.cu
  stencils.cu
  stop_signal.cpp
  stream.cpp
  tile_layout.cpp
  watershed.cu)
target_compile_options(cytomill_gpu PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:--extended-lambda>)
target_include_directories(cytomill_gpu SYSTEM PRIVATE ${NVJPEG_INCLUDE_DIR})
# The static runtime finds the driver when it runs, so one binary serves with or without one.
target_link_libraries(cytomill_gpu
  PUBLIC cytomill_pipeline
  PRIVATE cytomill_codec CUDA::cudart_static ${NVJPEG_LIBRARY})
