# The components `programs` and `client`, and `tests`, which is installed only when it is asked for.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)
# Libraries' paths are normalised before they are matched.
if(POLICY CMP0207)
  cmake_policy(SET CMP0207 NEW)
endif()

# Libraries that are not the system's, such as all of conda's, are installed with the
# programs, so that those run wherever the system's are.
set(own_libraries lib/cytomill)
function(install_programs component)
  cmake_parse_arguments(PARSE_ARGV 1 arg "EXCLUDE_FROM_ALL" "" "TARGETS")
  set(placement COMPONENT ${component})
  if(arg_EXCLUDE_FROM_ALL)
    list(APPEND placement EXCLUDE_FROM_ALL)
  endif()
  # A bundle keeps its libraries in lib/ itself.
  set_target_properties(${arg_TARGETS} PROPERTIES
    INSTALL_RPATH "$ORIGIN/../${own_libraries};$ORIGIN/../lib" INSTALL_REMOVE_ENVIRONMENT_RPATH ON)
  install(TARGETS ${arg_TARGETS} RUNTIME_DEPENDENCY_SET ${component}
    RUNTIME DESTINATION bin ${placement})
  install(RUNTIME_DEPENDENCY_SET ${component} POST_EXCLUDE_REGEXES "^(/usr)?/lib(64)?/"
    LIBRARY DESTINATION ${own_libraries} ${placement})
endfunction()

install_programs(programs TARGETS cytomill cytomill-loadtest cytomill-sample cytomill-server)
if(CYTOMILL_TESTS)
  install_programs(tests EXCLUDE_FROM_ALL TARGETS
    cytomill-faulty-server cytomill-memory-tests cytomill-scheduler-tests cytomill-tests cytomill-timer)
endif()
install(FILES CHANGELOG.md LICENSE README.md DESTINATION share/doc/cytomill COMPONENT programs)
install(DIRECTORY docs DESTINATION share/doc/cytomill COMPONENT programs PATTERN generate EXCLUDE)

# So that a shared library can link them too.
set_target_properties(cytomill_client PROPERTIES EXPORT_NAME client POSITION_INDEPENDENT_CODE ON)
set_target_properties(cytomill_proto PROPERTIES EXPORT_NAME proto POSITION_INDEPENDENT_CODE ON)
install(TARGETS cytomill_client cytomill_proto EXPORT cytomill-targets
  ARCHIVE COMPONENT client
  INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY client/cpp/include/cytomill proto/cytomill ${PROJECT_BINARY_DIR}/proto/cytomill
  TYPE INCLUDE COMPONENT client FILES_MATCHING PATTERN *.h PATTERN *.proto)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/cytomill)
install(EXPORT cytomill-targets NAMESPACE cytomill:: DESTINATION ${package_folder} COMPONENT client)
# No release breaks a program that was written against an earlier one.
write_basic_package_version_file(cytomill-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/cytomill-config.cmake ${PROJECT_BINARY_DIR}/cytomill-config-version.cmake
  DESTINATION ${package_folder} COMPONENT client)
