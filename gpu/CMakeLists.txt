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
  kernels/filtering/swath_filters.cu
  kernels/byte_points.cu
  steps/filters/convolve.cu
  runtime/cuda_handles.cpp
  runtime/device.cpp
  steps/segmentation/distance.cu
  steps/edges.cu
  runtime/event_clock.cpp
  steps/filters/gaussian.cu
  steps/geometry.cu
  gpu_backend.cpp
  codec/hardware_jpeg.cpp
  kernels/labelling/hysteresis.cu
  codec/jpeg_color.cu
  kernels/labelling/labels.cu
  kernels/histogram.cu
  codec/mask_deflate.cu
  steps/segmentation/holes.cu
  steps/filters/median.cu
  runtime/memory_pool.cpp
  steps/morphology.cu
  steps/objects.cu
  steps/segmentation/peaks.cu
  kernels/percentiles.cu
  kernels/points.cu
  kernels/labelling/prefix_sum.cu
  steps/regions.cu
  self_test.cpp
  kernels/filtering/sliding.cu
  kernels/filtering/squares.cu
  runtime/stages.cpp
  steps/statistics.cu
  kernels/filtering/stencils.cu
  runtime/stop_signal.cpp
  runtime/stream.cpp
  kernels/filtering/tile_layout.cpp
  steps/segmentation/watershed.cu)
target_compile_options(cytomill_gpu PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:--extended-lambda>)
target_include_directories(cytomill_gpu SYSTEM PRIVATE ${NVJPEG_INCLUDE_DIR})
# The static runtime finds the driver when it runs, so one binary serves with or without one.
target_link_libraries(cytomill_gpu
  PUBLIC cytomill_pipeline
  PRIVATE cytomill_codec CUDA::cudart_static ${NVJPEG_LIBRARY})
