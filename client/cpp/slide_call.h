#pragma once

#include "client/cpp/connections.h"
#include "cytomill/client.h"

namespace cytomill::client {

// As Client::process_slide.
v1::ProcessResponse process_slide(Connections& connections, v1::SlideJob job, std::istream& file,
                                  const SlideListener& listener, const std::stop_token& stop);

}  // namespace cytomill::client
