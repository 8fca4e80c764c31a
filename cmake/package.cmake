# `cpack -G TGZ` and `cpack -G DEB`, in the build folder.

set(CPACK_GENERATOR TGZ)
set(CPACK_PACKAGE_NAME cytomill)
set(CPACK_PACKAGE_VENDOR Cytomill)
set(CPACK_PACKAGE_CONTACT "The Cytomill project")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libgrpc++-dev, libprotobuf-dev, protobuf-compiler-grpc")
include(CPack)
