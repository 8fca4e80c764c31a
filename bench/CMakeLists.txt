add_executable(cytomill-timer support/timer.cpp)
target_link_libraries(cytomill-timer PRIVATE
  cytomill_codec
  cytomill_cpu
  cytomill_cpu_reference
  cytomill_gpu
  nlohmann_json::nlohmann_json)
