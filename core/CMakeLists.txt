add_library(cytomill_core STATIC
  base/arena.cpp base/cancellation.cpp base/clock.cpp image/components.cpp base/error.cpp app/heap.cpp image/image.cpp image/label_numbers.cpp
  app/machine.cpp base/mapped_file.cpp image/outlines.cpp image/rect.cpp app/secrets.cpp image/shape.cpp base/text.cpp)
target_include_directories(cytomill_core PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(cytomill_core PUBLIC fmt::fmt Threads::Threads)
