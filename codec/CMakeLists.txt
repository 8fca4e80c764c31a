find_package(JPEG REQUIRED)
find_package(PNG REQUIRED)
find_package(pugixml CONFIG REQUIRED)
find_package(TIFF 4.5 REQUIRED)
find_library(TIFF_STREAM_LIBRARY tiffxx REQUIRED)
pkg_check_modules(DEFLATE REQUIRED IMPORTED_TARGET libdeflate)
pkg_check_modules(OPENJPEG REQUIRED IMPORTED_TARGET libopenjp2>=2.5)

add_library(cytomill_codec STATIC
  annotations.cpp
  axes.cpp
  bmp.cpp
  codec.cpp
  deflate/labels.cpp
  deflate/mask_pixels.cpp
  deflate/masks.cpp
  deflate/writer.cpp
  exif.cpp
  file_summary.cpp
  foreign_samples.cpp
  geojson.cpp
  image_file.cpp
  jpeg/decode.cpp
  jpeg/encode.cpp
  jpeg/libjpeg_errors.cpp
  jpeg/parallel/huffman.cpp
  jpeg/parallel/packer.cpp
  jpeg/scan.cpp
  jpeg/tiles.cpp
  memory_estimate.cpp
  page_layout.cpp
  pixel_size.cpp
  plane_choice.cpp
  png/decode.cpp
  png/encode.cpp
  png/plain_rows.cpp
  preview.cpp
  projection.cpp
  raw.cpp
  selection.cpp
  signature.cpp
  tiff/channel_names.cpp
  tiff/chunks.cpp
  tiff/contents.cpp
  tiff/decode.cpp
  tiff/encode.cpp
  tiff/file.cpp
  tiff/jpeg_2000.cpp
  tiff/layout.cpp
  tiff/metadata.cpp
  tiff/ome_xml.cpp
  tiff/page.cpp
  tiff/pyramid_reader.cpp
  tiff/big_tiff_writer.cpp
  tiff/pyramid_writer.cpp
  tiff/samples.cpp
  tiff/stack_reader.cpp
  tiff/tags.cpp)
target_link_libraries(cytomill_codec
  PUBLIC cytomill_core
  PRIVATE JPEG::JPEG nlohmann_json::nlohmann_json PNG::PNG pugixml::pugixml TIFF::TIFF
    ${TIFF_STREAM_LIBRARY} PkgConfig::DEFLATE PkgConfig::OPENJPEG)
