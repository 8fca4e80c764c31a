cmake_minimum_required(VERSION 3.25)
project(CountBacilli LANGUAGES C CXX)

find_package(cytomill 0.1 REQUIRED)

add_executable(count-bacilli count_bacilli.cpp)
target_link_libraries(count-bacilli PRIVATE cytomill::client)
