#pragma once

#include "cytomill/v1/image_processor.pb.h"
#include "server/backends.h"
#include "server/config.h"

namespace cytomill {

// `checked` has compiled, or is empty.
v1::DescribeResponse describe_server(const Backends& backends, const Config& config,
                                     const v1::Pipeline& checked);

}  // namespace cytomill
