#include "gpu/gpu_backend.h"
#include "server/serve.h"

int main(int argc, char** argv) {
  return cytomill::run_server(argc, argv, cytomill::start_gpu_backends);
}
