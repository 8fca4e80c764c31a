add_library(cytomill_client STATIC
  addresses.cpp client.cpp connections.cpp packed_request.cpp retries.cpp slide_call.cpp status.cpp)
add_library(cytomill::client ALIAS cytomill_client)
target_include_directories(cytomill_client
  PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_features(cytomill_client PUBLIC cxx_std_20)
target_link_libraries(cytomill_client PUBLIC cytomill_proto)

find_package(Iconv REQUIRED)

# What the command shares with the load test and the tests.
add_library(cytomill_cli STATIC
  cli/csv.cpp
  cli/files.cpp
  cli/inputs.cpp
  cli/origin.cpp
  cli/report.cpp
  cli/request_options.cpp
  cli/result_set.cpp
  cli/results.cpp
  cli/server_choice.cpp
  cli/server_options.cpp
  cli/stage_totals.cpp
  cli/summary.cpp)
target_link_libraries(cytomill_cli
  PUBLIC cytomill_client cytomill_core nlohmann_json::nlohmann_json
  PRIVATE Iconv::Iconv cytomill_codec)

add_executable(cytomill
  cli/folder_index.cpp
  cli/folder_lock.cpp
  cli/folder_summary.cpp
  cli/interruption.cpp
  cli/main.cpp
  cli/progress.cpp
  cli/results_folder.cpp
  cli/run.cpp
  cli/show.cpp
  cli/slide_files.cpp
  cli/slide_image.cpp
  cli/slides.cpp)
target_link_libraries(cytomill PRIVATE CLI11::CLI11 cytomill_cli cytomill_codec)
