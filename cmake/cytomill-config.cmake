# Defines cytomill::client. It needs the gRPC and protobuf that it was built with.

include(CMakeFindDependencyMacro)
# Current protobuf ships a CMake package; the distributions' relies on CMake's own module.
find_package(Protobuf CONFIG QUIET)
if(NOT Protobuf_FOUND)
  find_dependency(Protobuf)
endif()
find_dependency(gRPC CONFIG)

include(${CMAKE_CURRENT_LIST_DIR}/cytomill-targets.cmake)
