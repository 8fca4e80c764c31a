add_library(cytomill_smear STATIC smear.cpp)
target_link_libraries(cytomill_smear PUBLIC cytomill_core)

add_executable(cytomill-sample main.cpp)
target_link_libraries(cytomill-sample PRIVATE cytomill_codec cytomill_smear)
