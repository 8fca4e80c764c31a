find_package(OpenSSL REQUIRED)
find_package(prometheus-cpp CONFIG REQUIRED)
find_package(spdlog CONFIG REQUIRED)

# Knows neither protobuf nor any one back end, so it is tested without them.
add_library(cytomill_scheduler STATIC
  scheduling/admission.cpp
  scheduling/deadline_shedder.cpp
  scheduling/device_scheduler.cpp
  scheduling/memory_estimate.cpp
  scheduling/scheduler.cpp
  scheduling/task.cpp
  scheduling/worker_pool.cpp)
target_link_libraries(cytomill_scheduler PUBLIC cytomill_codec cytomill_pipeline)

# From the API's messages to jobs, and back.
add_library(cytomill_wire STATIC
  api/describe.cpp
  api/plan_cache.cpp
  api/wire_input.cpp
  api/wire_jpeg.cpp
  api/wire_message.cpp
  api/wire_request.cpp
  api/wire_response.cpp
  api/wire_slide.cpp
  api/wire_spatial.cpp
  backends.cpp)
target_link_libraries(cytomill_wire PUBLIC
  cytomill_cpu cytomill_cpu_reference cytomill_gpu cytomill_proto cytomill_scheduler
  cytomill_slide)

add_library(cytomill_serving STATIC
  rpc/authenticator.cpp
  rpc/calls.cpp
  config.cpp
  rpc/grpc_server.cpp
  api/handler.cpp
  telemetry/log.cpp
  telemetry/metrics.cpp
  rpc/open_calls.cpp
  telemetry/request_log.cpp
  serve.cpp
  rpc/completion_queue_loop.cpp
  slides/slide_service.cpp
  slides/scheduled_tiles.cpp
  rpc/sockets.cpp
  rpc/tls_credentials.cpp
  rpc/uploads.cpp)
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
