find_package(OpenSSL REQUIRED)

# Models are read with ONNX's own compiled schema. Nothing else of its package is used.
find_path(ONNX_INCLUDE_DIR onnx/onnx_pb.h REQUIRED)
find_library(ONNX_SCHEMA_LIBRARY onnx_proto REQUIRED)
add_library(cytomill_onnx_schema INTERFACE)
target_include_directories(cytomill_onnx_schema SYSTEM INTERFACE ${ONNX_INCLUDE_DIR})
target_compile_definitions(cytomill_onnx_schema INTERFACE ONNX_ML=1 ONNX_NAMESPACE=onnx)
target_link_libraries(cytomill_onnx_schema INTERFACE ${ONNX_SCHEMA_LIBRARY} protobuf::libprotobuf)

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
set_source_files_properties(${CMAKE_CURRENT_BINARY_DIR}/built_in.cpp PROPERTIES OBJECT_DEPENDS "${model_files}")

add_library(cytomill_network STATIC
  ${CMAKE_CURRENT_BINARY_DIR}/built_in.cpp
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
