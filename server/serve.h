#pragma once

#include "server/backends.h"

namespace cytomill {

// The whole of cytomill-server. Returns its exit status.
int run_server(int argc, char** argv, const StartGpus& start_gpus);

}  // namespace cytomill
