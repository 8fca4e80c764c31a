#pragma once

// What back ends need of the drawing steps' arguments.

#include "core/math/overlay.h"
#include "pipeline/language/program.h"
#include "pipeline/steps/tone.h"

namespace cytomill {

Pen overlay_pen(const Step& step);

// How overlay brings a u16 or f32 picture to u8.
inline constexpr Range kDisplayPercentiles = {0.1, 99.9};
Normalization display_stretch(const Shape& picture);

}  // namespace cytomill
