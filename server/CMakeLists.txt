find_package(prometheus-cpp CONFIG REQUIRED)
find_package(spdlog CONFIG REQUIRED)

# Knows neither protobuf nor any one back end, so it is tested without them.
add_library(cytomill_scheduler STATIC admission.cpp outline_source.cpp scheduler.cpp task.cpp)
target_link_libraries(cytomill_scheduler PUBLIC cytomill_codec cytomill_pipeline)

add_executable(cytomill-server
  backends.cpp
  config.cpp
  describe.cpp
  grpc_server.cpp
  handler.cpp
  log.cpp
  main.cpp
  metrics.cpp
  open_calls.cpp
  service.cpp
  wire_request.cpp
  wire_response.cpp)
target_link_libraries(cytomill-server PRIVATE
  CLI11::CLI11
  cytomill_cpu
  cytomill_cpu_reference
  cytomill_gpu
  cytomill_health_descriptors
  cytomill_proto
  cytomill_scheduler
  gRPC::grpc++_reflection
  prometheus-cpp::pull
  spdlog::spdlog)
