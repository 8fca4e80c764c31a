#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "codec/codec.h"
#include "gpu/gpu_backend.h"
#include "network/model.h"
#include "pipeline/limits.h"
#include "server/rpc/authenticator.h"
#include "slide/tile_executor.h"

namespace cytomill {

// The server's flags. docs/operations.md explains each.
struct Config {
  std::string listen = "127.0.0.1:50051";
  std::string metrics_listen = "127.0.0.1:9464";
  std::string backend = "auto";
  int streams = 0;  // 0 for the default, which depends on the back end.
  int decoders = 5;
  int workers = 0;  // The flag's default is the number of cores.
  std::size_t max_queue = 1024;
  std::uint64_t max_queue_bytes = std::uint64_t{8} << 30;  // The flag's default fits the machine.
  std::uint64_t max_message_bytes = std::uint64_t{512} << 20;
  std::int64_t max_pixels = kDefaultMaxPixels;
  Limits limits;
  network::Models models;
  int max_slides = 4;
  std::int64_t max_slide_pixels = slide::SlideLimits().slide_pixels;
  std::size_t max_slide_objects = slide::SlideLimits().objects;
  std::string spool_dir = "/var/tmp";  // The flag's default is TMPDIR, if that is set.
  std::uint64_t spool_bytes = std::uint64_t{64} << 30;
  GpuOptions gpu;
  std::vector<int> devices;  // Empty for all.
  AccessOptions access;
  int reply_seconds = 120;
  int upload_seconds = 20;  // Unless its flag is given, it is at most `reply_seconds`.
  std::uint64_t min_upload_rate = 128 << 10;
  int shutdown_seconds = 30;
  int connection_seconds = 0;  // 0 for no limit.
  std::string log_level = "info";
};

// Reads the flags and their CYTOMILL_* variables. Gives an exit status instead if the program is to
// end, having printed the help, the version or the mistake. It also reads the models, and throws if
// one is refused.
std::variant<Config, int> parse_config(int argc, char** argv);

}  // namespace cytomill
