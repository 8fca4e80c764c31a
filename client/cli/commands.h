#pragma once

// The subcommands of `cytomill`. Each returns its exit status.

#include <optional>
#include <string>
#include <vector>

#include "client/cli/request_options.h"

namespace cytomill::cli {

struct RunOptions {
  std::vector<std::string> paths;
  RequestOptions request;
  std::string out;
  std::string server;  // Empty for a private one.
  bool timings = false;
  bool geojson = false;
  bool no_quality = false;
  std::optional<double> max_blur_px;
};

int run(const RunOptions& options);

// With a name, each shows that one alone, in full.
int show_steps(const std::string& server, const std::string& name);
int show_recipes(const std::string& server, const std::string& name);
int show_steps_as_json(const std::string& server);

int show_status(const std::string& server);

}  // namespace cytomill::cli
