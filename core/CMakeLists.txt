add_library(cytomill_core STATIC
  app/heap.cpp
  app/machine.cpp
  app/secrets.cpp
  base/arena.cpp
  base/cancellation.cpp
  base/clock.cpp
  base/error.cpp
  base/file_bytes.cpp
  base/mapped_file.cpp
  base/text.cpp
  image/components.cpp
  image/image.cpp
  image/label_numbers.cpp
  image/outlines.cpp
  image/partial.cpp
  image/polygons.cpp
  image/rect.cpp
  image/run_outline.cpp
  image/shape.cpp
  image/table.cpp)
target_include_directories(cytomill_core PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(cytomill_core PUBLIC fmt::fmt Threads::Threads)
