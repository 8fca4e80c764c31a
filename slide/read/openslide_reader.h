#pragma once

// Reading the slide formats that only OpenSlide knows.

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

#include "slide/read/slide.h"

namespace cytomill::slide {

// OpenSlide's name for the file's format, such as "aperio". Empty if it has none.
std::string vendor_of(const std::filesystem::path& file);

// Whether this OpenSlide, being 4 or later, reads DICOM.
bool reads_dicom();
// Refuses a DICOM file whose colours this OpenSlide gets wrong.
void check_dicom_coding(std::string_view file);

std::unique_ptr<Slide> open_with_openslide(const std::filesystem::path& file,
                                           const std::string& vendor);

}  // namespace cytomill::slide
