#pragma once

#include "core/image/image.h"

namespace cytomill {

// Draws a field that looks like a Ziehl-Neelsen sputum smear: magenta rods among blue cells and
// strands of mucus. It is synthetic, and is the same every time.
Image draw_smear(int width, int height);

}  // namespace cytomill
