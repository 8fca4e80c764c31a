# add_step_files(TARGET NAMESPACE) adds every source in a back end's steps/ folder to its library.
#
# A file called NAME.cpp or NAME.cu defines steps_in_NAME(), which lists its steps. This writes the
# header FOLDER/step_files.h, which declares those functions and calls them all.
function(add_step_files target namespace)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS steps/*.cpp steps/*.cu)
  set(declarations "")
  set(calls "")
  foreach(source IN LISTS sources)
    cmake_path(GET source STEM name)
    string(APPEND declarations "std::vector<StepEntry> steps_in_${name}();\n")
    string(APPEND calls "steps_in_${name}(), ")
  endforeach()
  cmake_path(GET CMAKE_CURRENT_SOURCE_DIR FILENAME folder)
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/${folder}/step_files.h @ONLY CONTENT [[
#pragma once
namespace cytomill::@namespace@ {
@declarations@
inline std::vector<std::vector<StepEntry>> steps_in_all_files() { return {@calls@}; }
}
]])
  target_sources(${target} PRIVATE ${sources})
  target_include_directories(${target} SYSTEM PRIVATE ${PROJECT_BINARY_DIR}/generated)
endfunction()
