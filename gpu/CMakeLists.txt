if(NOT CYTOMILL_CUDA)
  add_library(cytomill_gpu STATIC without_cuda.cpp)
  target_link_libraries(cytomill_gpu PUBLIC cytomill_pipeline)
  return()
endif()

find_package(CUDAToolkit 13.0 REQUIRED)

add_library(cytomill_gpu STATIC
  codec/jpeg_decoder.cpp
  codec/jpeg_kernels.cu
  codec/label_runs.cu
  codec/mask_deflate.cu
  gpu_backend.cpp
  kernels/byte_lab.cu
  kernels/byte_points.cu
  kernels/filtering/banded_convolution.cu
  kernels/filtering/sliding.cu
  kernels/filtering/squares.cu
  kernels/filtering/stencils.cu
  kernels/filtering/swath_convolution.cu
  kernels/filtering/swath_filters.cu
  kernels/filtering/tile_layout.cpp
  kernels/cut_objects.cu
  kernels/histogram.cu
  kernels/integer_resize.cu
  kernels/labelling/hysteresis.cu
  kernels/labelling/labels.cu
  kernels/labelling/prefix_sum.cu
  kernels/object_sums.cu
  kernels/order_statistics.cu
  kernels/percentiles.cu
  kernels/points.cu
  network/convolution.cu
  network/weights.cpp
  runtime/cuda_handles.cpp
  runtime/device.cpp
  runtime/device_clock.cpp
  runtime/launch_queue.cpp
  runtime/memory_pool.cpp
  runtime/shelving.cpp
  runtime/stages.cpp
  runtime/stop_signal.cpp
  runtime/stream.cpp
  runtime/stream_kernels.cu
  runtime/stream_memory.cpp
  self_test.cpp)
add_step_files(cytomill_gpu gpu)
target_compile_options(cytomill_gpu PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:--extended-lambda>)
# The convolution uses a larger instruction from Ampere on. A build for Turing alone compiles both.
if(CMAKE_CUDA_ARCHITECTURES STREQUAL "75-real")
  set_source_files_properties(network/convolution.cu PROPERTIES
    COMPILE_OPTIONS --generate-code=arch=compute_80,code=sm_80)
endif()
# The static runtime finds the driver when it runs, so one binary serves with or without one.
target_link_libraries(cytomill_gpu
  PUBLIC cytomill_pipeline
  PRIVATE cytomill_codec CUDA::cudart_static)
