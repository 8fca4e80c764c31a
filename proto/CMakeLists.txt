# Current protobuf ships a CMake package; the distributions' relies on CMake's own module.
find_package(Protobuf CONFIG QUIET GLOBAL)
if(NOT Protobuf_FOUND)
  find_package(Protobuf REQUIRED GLOBAL)
endif()
find_package(gRPC CONFIG REQUIRED GLOBAL)

set(out ${CMAKE_CURRENT_BINARY_DIR})
set(api cytomill/v1/image_processor)
set(health grpc/health/v1/health)
add_custom_command(
  OUTPUT ${out}/${api}.pb.cc ${out}/${api}.pb.h ${out}/${api}.grpc.pb.cc ${out}/${api}.grpc.pb.h
         ${out}/${health}.pb.cc ${out}/${health}.pb.h
  COMMAND protobuf::protoc --cpp_out=${out} ${api}.proto ${health}.proto
  COMMAND protobuf::protoc --grpc_out=${out}
          --plugin=protoc-gen-grpc=$<TARGET_FILE:gRPC::grpc_cpp_plugin> ${api}.proto
  DEPENDS ${api}.proto ${health}.proto
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
  COMMENT "Generating code from the .proto files")

add_library(cytomill_proto STATIC ${out}/${api}.pb.cc ${out}/${api}.grpc.pb.cc)
target_include_directories(cytomill_proto SYSTEM PUBLIC $<BUILD_INTERFACE:${out}>)
target_link_libraries(cytomill_proto PUBLIC gRPC::grpc++ protobuf::libprotobuf)

# Nothing refers to these, so a static library would be dropped by the linker.
add_library(cytomill_health_descriptors OBJECT ${out}/${health}.pb.cc)
target_link_libraries(cytomill_health_descriptors PRIVATE cytomill_proto)

target_compile_options(cytomill_proto PRIVATE -w)
target_compile_options(cytomill_health_descriptors PRIVATE -w)
