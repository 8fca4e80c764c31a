#pragma once

#include "cytomill/v1/image_processor.pb.h"
#include "server/backends.h"
#include "server/config.h"

namespace cytomill {

v1::DescribeResponse describe_server(const Backends& backends, const Config& config);

}  // namespace cytomill
