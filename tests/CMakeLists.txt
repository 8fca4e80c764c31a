find_package(GTest CONFIG REQUIRED)

# Optimising test bodies costs more time than it saves.
add_compile_options(-O0)

# The fuzzers use it too.
add_library(cytomill_host_jpeg STATIC unit/support/host_jpeg.cpp)
target_compile_options(cytomill_host_jpeg PRIVATE -O1)
target_link_libraries(cytomill_host_jpeg PUBLIC cytomill_codec)

add_library(cytomill_test_support STATIC unit/support/hooked_backend.cpp unit/support/support.cpp)
# It draws and compares images.
target_compile_options(cytomill_test_support PRIVATE -O1)
target_link_libraries(cytomill_test_support PUBLIC
  GTest::gmock cytomill_cpu_reference cytomill_host_jpeg)

add_executable(cytomill-tests
  unit/client/cli_test.cpp
  unit/client/client_test.cpp
  unit/client/retries_test.cpp
  unit/codec/codec_test.cpp
  unit/codec/parallel_jpeg_test.cpp
  unit/core/arena_test.cpp
  unit/core/machine_test.cpp
  unit/core/math_test.cpp
  unit/core/rect_test.cpp
  unit/cpu/cpu_test.cpp
  unit/cpu/large_kernels_test.cpp
  unit/gpu/cancellation_test.cpp
  unit/gpu/gpu_test.cpp
  unit/loadtest/loadtest_test.cpp
  unit/network/network_test.cpp
  unit/pipeline/catalogue_test.cpp
  unit/pipeline/language_test.cpp
  unit/pipeline/plan_cost_test.cpp
  unit/pipeline/plan_test.cpp
  unit/server/authenticator_test.cpp
  unit/slide/kept_maps_test.cpp
  unit/slide/slide_test.cpp
  unit/slide/tiled_runs.cpp
  unit/steps/cases_test.cpp
  unit/steps/fast_paths_test.cpp
  unit/steps/parity_test.cpp
  unit/steps/property_test.cpp
  unit/steps/segmentation_test.cpp
  unit/steps/worst_cases_test.cpp
  unit/support/random_pipeline.cpp
  unit/support/test_catalogue.cpp
  unit/support/use_backend.cpp)
target_link_libraries(cytomill-tests PRIVATE
  GTest::gmock_main
  cytomill_load
  cytomill_serving
  cytomill_smear
  cytomill_test_support)
if(CYTOMILL_CUDA)
  find_package(CUDAToolkit REQUIRED)
  target_sources(cytomill-tests PRIVATE unit/gpu/cuda_errors_test.cpp unit/gpu/start_up_test.cpp)
  target_link_libraries(cytomill-tests PRIVATE CUDA::cudart_static)
endif()
# The client's tests start a real server.
add_dependencies(cytomill-tests cytomill-server)
add_test(NAME unit COMMAND cytomill-tests)

# On its own, so that TSan can run it with no library that has threads of its own.
add_executable(cytomill-scheduler-tests unit/server/admission_test.cpp unit/server/scheduler_test.cpp)
target_link_libraries(cytomill-scheduler-tests PRIVATE
  GTest::gmock_main cytomill_scheduler cytomill_test_support)
add_test(NAME scheduler COMMAND cytomill-scheduler-tests)

add_executable(cytomill-faulty-server service/helpers/faulty_server.cpp)
target_link_libraries(cytomill-faulty-server PRIVATE
  cytomill_health_descriptors cytomill_serving cytomill_test_support)

# On its own, because it replaces malloc.
find_package(JPEG REQUIRED)
find_package(TIFF REQUIRED)
add_executable(cytomill-memory-tests unit/support/heap_meter.cpp unit/server/memory_test.cpp)
target_link_libraries(cytomill-memory-tests PRIVATE
  GTest::gtest_main
  JPEG::JPEG
  TIFF::TIFF
  cytomill_cpu
  cytomill_cpu_reference
  cytomill_scheduler
  cytomill_smear)
add_test(NAME memory COMMAND cytomill-memory-tests)

# So that the linter knows its flags. The tests build it against the installed client.
add_library(cytomill_example OBJECT EXCLUDE_FROM_ALL ../client/cpp/example/count_bacilli.cpp)
target_link_libraries(cytomill_example PRIVATE cytomill_client)

add_subdirectory(fuzz)
