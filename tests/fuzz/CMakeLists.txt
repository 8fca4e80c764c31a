# Any compiler can compile these, so that the linter has their commands. Only Clang can link them.
pkg_check_modules(DEFLATE REQUIRED IMPORTED_TARGET libdeflate)

add_library(cytomill_fuzz_checks STATIC EXCLUDE_FROM_ALL checks.cpp)
target_link_libraries(cytomill_fuzz_checks PUBLIC cytomill_codec)

# add_fuzz_target(NAME [LIBRARY...]) makes fuzz-NAME from NAME.cpp.
function(add_fuzz_target name)
  add_executable(fuzz-${name} EXCLUDE_FROM_ALL ${name}.cpp)
  target_link_libraries(fuzz-${name} PRIVATE cytomill_fuzz_checks ${ARGN})
  target_link_options(fuzz-${name} PRIVATE -fsanitize=fuzzer)
endfunction()

add_fuzz_target(bmp)
add_fuzz_target(jpeg cytomill_host_jpeg)
add_fuzz_target(model cytomill_cpu cytomill_cpu_reference cytomill_onnx_schema)
target_sources(fuzz-model PRIVATE mutate_message.cpp)
add_fuzz_target(pipeline cytomill_pipeline)
add_fuzz_target(png PkgConfig::DEFLATE)
add_fuzz_target(request cytomill_wire)
target_sources(fuzz-request PRIVATE mutate_message.cpp)
add_fuzz_target(tiff cytomill_host_jpeg)

add_executable(catalogue-seeds EXCLUDE_FROM_ALL catalogue_seeds.cpp)
target_link_libraries(catalogue-seeds PRIVATE cytomill_codec cytomill_pipeline cytomill_proto)

# Coverage guides the fuzzer only through what reads its input. It would slow the back ends' tests.
if(CYTOMILL_SANITIZER STREQUAL "address")
  foreach(library codec core host_jpeg network pipeline wire)
    target_compile_options(cytomill_${library} PRIVATE -fsanitize=fuzzer-no-link)
  endforeach()
endif()
