find_package(GTest CONFIG REQUIRED)

add_executable(cytomill-tests
  unit/arena_test.cpp
  unit/cases_test.cpp
  unit/catalogue_test.cpp
  unit/cli_test.cpp
  unit/client_test.cpp
  unit/codec_test.cpp
  unit/cpu_test.cpp
  unit/demands_test.cpp
  unit/gpu_test.cpp
  unit/language_test.cpp
  unit/loadtest_test.cpp
  unit/math_test.cpp
  unit/parity_test.cpp
  unit/plan_test.cpp
  unit/property_test.cpp
  unit/random_pipeline.cpp
  unit/scheduler_test.cpp
  unit/segmentation_test.cpp
  unit/support.cpp
  unit/test_catalogue.cpp
  unit/use_backend.cpp
  unit/worst_cases_test.cpp)
target_link_libraries(cytomill-tests PRIVATE
  GTest::gmock_main
  cytomill_cpu
  cytomill_cpu_reference
  cytomill_gpu
  cytomill_load
  cytomill_scheduler
  cytomill_smear)
# The client's tests start a real server.
add_dependencies(cytomill-tests cytomill-server)
# Optimising test bodies costs more time than it saves.
target_compile_options(cytomill-tests PRIVATE -O1)

add_test(NAME unit COMMAND cytomill-tests)

# On its own, because it replaces malloc.
find_package(JPEG REQUIRED)
find_package(TIFF REQUIRED)
add_executable(cytomill-memory-tests unit/heap_meter.cpp unit/memory_test.cpp)
target_link_libraries(cytomill-memory-tests PRIVATE
  GTest::gtest_main
  JPEG::JPEG
  TIFF::TIFF
  ${TIFF_STREAM_LIBRARY}
  cytomill_cpu
  cytomill_cpu_reference
  cytomill_scheduler
  cytomill_smear)
target_compile_options(cytomill-memory-tests PRIVATE -O1)

add_test(NAME memory COMMAND cytomill-memory-tests)
