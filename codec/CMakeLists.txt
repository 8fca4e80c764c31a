find_package(JPEG REQUIRED)
find_package(PNG REQUIRED)
find_package(pugixml CONFIG REQUIRED)
find_package(TIFF 4.5 REQUIRED)
find_library(TIFF_STREAM_LIBRARY tiffxx REQUIRED)
pkg_check_modules(DEFLATE REQUIRED IMPORTED_TARGET libdeflate)
pkg_check_modules(OPENJPEG REQUIRED IMPORTED_TARGET libopenjp2>=2.5)

add_library(cytomill_codec STATIC
  bmp.cpp
  codec.cpp
  deflate_writer.cpp
  exif.cpp
  footprint.cpp
  foreign_samples.cpp
  geojson.cpp
  jpeg_2000.cpp
  jpeg_decode.cpp
  jpeg_encode.cpp
  jpeg_mosaic.cpp
  label_deflate.cpp
  libjpeg_errors.cpp
  mask_deflate.cpp
  ome_xml.cpp
  pixel_size.cpp
  png_decode.cpp
  png_encode.cpp
  preview.cpp
  raw.cpp
  signature.cpp
  tiff_chunks.cpp
  tiff_contents.cpp
  tiff_decode.cpp
  tiff_encode.cpp
  tiff_file.cpp
  tiff_levels.cpp
  tiff_metadata.cpp
  tiff_page.cpp
  tiff_pyramid.cpp
  tiff_samples.cpp
  tiff_tags.cpp)
target_link_libraries(cytomill_codec
  PUBLIC cytomill_core
  PRIVATE JPEG::JPEG PNG::PNG pugixml::pugixml TIFF::TIFF
    ${TIFF_STREAM_LIBRARY} PkgConfig::DEFLATE PkgConfig::OPENJPEG)
