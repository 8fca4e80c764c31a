add_library(cytomill_core STATIC
  arena.cpp cancellation.cpp clock.cpp components.cpp error.cpp heap.cpp image.cpp label_numbers.cpp
  machine.cpp mapped_file.cpp outlines.cpp rect.cpp secrets.cpp shape.cpp text.cpp)
target_include_directories(cytomill_core PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(cytomill_core PUBLIC fmt::fmt Threads::Threads)
