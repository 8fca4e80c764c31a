find_package(OpenSSL REQUIRED)
find_package(prometheus-cpp CONFIG REQUIRED)
find_package(spdlog CONFIG REQUIRED)

# Knows neither protobuf nor any one back end, so it is tested without them.
add_library(cytomill_scheduler STATIC
  admission.cpp backlog.cpp line.cpp scheduler.cpp station.cpp task.cpp working_bytes.cpp)
target_link_libraries(cytomill_scheduler PUBLIC cytomill_codec cytomill_pipeline)

# From the API's messages to jobs, and back.
add_library(cytomill_wire STATIC
  backends.cpp describe.cpp wire_message.cpp wire_request.cpp wire_response.cpp
  wire_slide.cpp)
target_link_libraries(cytomill_wire PUBLIC
  cytomill_cpu cytomill_cpu_reference cytomill_gpu cytomill_proto cytomill_scheduler
  cytomill_slide)

add_library(cytomill_serving STATIC
  access.cpp
  calls.cpp
  config.cpp
  grpc_server.cpp
  handler.cpp
  log.cpp
  metrics.cpp
  open_calls.cpp
  request_log.cpp
  serve.cpp
  service.cpp
  slide_desk.cpp
  slide_host.cpp
  sockets.cpp
  tls_credentials.cpp
  uploads.cpp)
target_link_libraries(cytomill_serving
  PUBLIC cytomill_wire
  PRIVATE
    CLI11::CLI11
    gRPC::grpc
    gRPC::grpc++_reflection
    nlohmann_json::nlohmann_json
    OpenSSL::Crypto
    prometheus-cpp::pull
    spdlog::spdlog)

add_executable(cytomill-server main.cpp)
target_link_libraries(cytomill-server PRIVATE cytomill_health_descriptors cytomill_serving)
