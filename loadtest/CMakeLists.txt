add_library(cytomill_load STATIC canceller.cpp generator.cpp recorder.cpp report.cpp)
target_link_libraries(cytomill_load PUBLIC cytomill_cli PRIVATE nlohmann_json::nlohmann_json)

add_executable(cytomill-loadtest main.cpp)
target_link_libraries(cytomill-loadtest PRIVATE CLI11::CLI11 cytomill_load)
