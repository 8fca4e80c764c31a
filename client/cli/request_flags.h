#pragma once

#include "client/cli/request_options.h"
#include "core/command_line.h"

namespace cytomill::cli {

inline void add_request_flags(CLI::App& app, RequestOptions& options) {
  // One value each time, so that a file name after the flag stays a file name.
  const auto add_list = [&](const char* flag, std::vector<std::string>& list, const char* help) {
    return app.add_option(flag, list, help)->allow_extra_args(false);
  };
  app.add_option("--pipeline", options.pipeline, "Such as 'gray | gaussian size=5 | canny'");
  app.add_option("--recipe", options.recipe, "A built-in recipe, or a file of pipeline text")
      ->type_name("NAME|FILE");
  add_list("--set", options.settings, "Sets one of the pipeline's params")->type_name("NAME=VALUE");
  add_list("--keep", options.keep, "Results to return besides the pipeline's outputs")
      ->delimiter(',')
      ->type_name("A,B");
  add_list("--only", options.only, "Results to return in place of them")
      ->delimiter(',')
      ->type_name("A,B");
  app.add_option("--backend", options.backend, "In place of the server's default")
      ->check(CLI::IsMember({"auto", "gpu", "cpu", "reference"}));
}

}  // namespace cytomill::cli
