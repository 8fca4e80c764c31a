# Most sources take longer to parse their libraries' headers than to compile their own code.
# precompile_headers(TARGET [HEADER...]) has a target parse those once: the common ones of the
# standard library, and any that are given. It is worth it for a target of five files or more.
function(precompile_headers target)
  foreach(header <algorithm> <array> <chrono> <filesystem> <functional> <map> <memory>
      <memory_resource> <mutex> <optional> <ranges> <span> <string> <variant> <vector> ${ARGN})
    string(REPLACE ">" "$<ANGLE-R>" header ${header})
    target_precompile_headers(${target} PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:${header}>")
  endforeach()
endfunction()

set(api_headers <grpcpp/grpcpp.h> <cytomill/v1/image_processor.pb.h>)
foreach(library cpu cpu_reference pipeline scheduler slide)
  precompile_headers(cytomill_${library} <fmt/core.h>)
endforeach()
foreach(target cytomill cytomill_cli cytomill_client cytomill_serving cytomill_wire)
  precompile_headers(${target} ${api_headers})
endforeach()
if(CYTOMILL_TESTS)
  precompile_headers(cytomill-tests <fmt/core.h> <gmock/gmock.h> <gtest/gtest.h>)
endif()
