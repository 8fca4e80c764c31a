find_package(OpenSSL REQUIRED)

# Models are read with ONNX's own schema. Nothing else of ONNX's package is used.
find_file(ONNX_SCHEMA onnx/onnx.proto REQUIRED)
cmake_path(GET ONNX_SCHEMA PARENT_PATH schema_folder)
set(out ${CMAKE_CURRENT_BINARY_DIR})
add_custom_command(
  OUTPUT ${out}/onnx.pb.cc ${out}/onnx.pb.h
  COMMAND protobuf::protoc --cpp_out=${out} --proto_path=${schema_folder} onnx.proto
  DEPENDS ${ONNX_SCHEMA}
  COMMENT "Generating code from ONNX's schema")
add_library(cytomill_onnx_schema STATIC ${out}/onnx.pb.cc)
target_include_directories(cytomill_onnx_schema SYSTEM PUBLIC ${out})
target_link_libraries(cytomill_onnx_schema PUBLIC protobuf::libprotobuf)
target_compile_options(cytomill_onnx_schema PRIVATE -w -O0)

# The assembler puts each built-in model's file into the program.
file(GLOB model_files CONFIGURE_DEPENDS models/*.onnx)
set(definitions "")
set(entries "")
foreach(path IN LISTS model_files)
  cmake_path(GET path STEM name)
  string(MAKE_C_IDENTIFIER "cytomill_model_${name}" start)
  string(APPEND definitions
    "asm(R\"(.pushsection .rodata\n${start}: .incbin \"${path}\"\n${start}_end: .popsection)\");\n"
    "extern \"C\" const char ${start}[], ${start}_end[];\n")
  string(APPEND entries "{\"${name}\", {${start}, ${start}_end}}, ")
endforeach()
file(CONFIGURE OUTPUT built_in.cpp @ONLY CONTENT [[
#include "network/built_in.h"
@definitions@
std::vector<cytomill::network::BuiltInFile> cytomill::network::built_in_files() { return {@entries@}; }
]])
set_source_files_properties(${out}/built_in.cpp PROPERTIES OBJECT_DEPENDS "${model_files}")

add_library(cytomill_network STATIC
  ${out}/built_in.cpp
  models.cpp
  network.cpp
  onnx/constants.cpp
  onnx/graph.cpp
  onnx/network_builder.cpp
  onnx/read_model.cpp
  patches.cpp
  resampling.cpp)
target_link_libraries(cytomill_network
  PUBLIC cytomill_core
  PRIVATE OpenSSL::Crypto cytomill_onnx_schema)
