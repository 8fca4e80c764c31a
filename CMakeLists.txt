cmake_minimum_required(VERSION 3.25)
project(Cytomill VERSION 0.1.0 LANGUAGES C CXX
  DESCRIPTION "Image pipelines for microscopy over gRPC, on GPUs or the CPU")

option(CYTOMILL_CUDA "Build the GPU back end" OFF)
option(CYTOMILL_TESTS "Build the tests and benchmarks" OFF)
set(CYTOMILL_SANITIZER "" CACHE STRING "address (with UBSan and the fuzz targets) or thread. Needs Clang")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

# CMake pads an RPATH that it will rewrite on installing. The padding is empty entries, for which the
# loader searches the working folder, so programs that are run where they were built must not have it.
option(CMAKE_BUILD_WITH_INSTALL_RPATH "Link the programs with their final RPATH" ON)
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ${CMAKE_BUILD_WITH_INSTALL_RPATH})
# An old-style RPATH also finds the libraries that other libraries need.
add_link_options(LINKER:--disable-new-dtags)

add_compile_definitions(CYTOMILL_VERSION="${PROJECT_VERSION}")
# Results are identical on every back end only if no compiler fuses a multiply with an add.
add_compile_options(
  "$<$<COMPILE_LANGUAGE:CXX>:-ffp-contract=off;-Wall;-Wextra;-Wpedantic;-Wshadow>"
  "$<$<COMPILE_LANGUAGE:CUDA>:--fmad=false;-Xcompiler=-ffp-contract=off,-Wall,-Wextra>")
# Kernels for five kinds of GPU would otherwise make a bundle twice as large.
add_compile_options("$<$<COMPILE_LANGUAGE:CUDA>:--compress-mode=size>")

if(CYTOMILL_SANITIZER STREQUAL "address")
  set(sanitize -fsanitize=address,undefined -fno-sanitize-recover=all)
  # The standard library checks its indices, which ASan cannot do inside one allocation.
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
elseif(CYTOMILL_SANITIZER STREQUAL "thread")
  set(sanitize -fsanitize=thread)
elseif(CYTOMILL_SANITIZER)
  message(FATAL_ERROR "CYTOMILL_SANITIZER must be address, thread or empty")
endif()
if(CYTOMILL_SANITIZER)
  add_compile_options(${sanitize})
  add_link_options(${sanitize})
endif()

if(CYTOMILL_CUDA)
  # Turing to Blackwell, and PTX for whatever follows.
  set(CMAKE_CUDA_ARCHITECTURES "75-real;80-real;90-real;100-real;120" CACHE STRING "GPUs to build for")
  set(CMAKE_CUDA_STANDARD 20)
  enable_language(CUDA)
  # Debian 12's CMake predates nvcc's support for C++20.
  set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
  set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
endif()

find_package(CLI11 CONFIG REQUIRED)
find_package(fmt CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)

include(cmake/step_files.cmake)
foreach(folder core proto codec network pipeline cpu_reference cpu gpu slide server client loadtest sample)
  add_subdirectory(${folder})
endforeach()

if(CYTOMILL_TESTS)
  enable_testing()
  add_subdirectory(bench)
  add_subdirectory(tests)
endif()

# Under a sanitizer, code that handles no pixels takes longer to optimise than that saves in tests.
if(CYTOMILL_SANITIZER)
  foreach(target cytomill cytomill-loadtest cytomill_cli cytomill_client cytomill_load
      cytomill_proto cytomill_scheduler cytomill_serving cytomill_wire)
    target_compile_options(${target} PRIVATE -O0)
  endforeach()
endif()

include(cmake/precompiled_headers.cmake)
include(cmake/install.cmake)
include(cmake/package.cmake)
