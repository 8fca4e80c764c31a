#pragma once

// Flag parsing that all the programs share. CLI11 is slow to compile, so only their flag-parsing
// files include this.

#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <cstdio>
#include <optional>

namespace cytomill {

// Returns an exit status if the program is to end: 0 after --help or --version, and 2 after a
// mistake, which is reported in one line.
inline std::optional<int> parse_command_line(CLI::App& app, int argc, char** argv) {
  app.set_version_flag("--version", CYTOMILL_VERSION);
  try {
    app.parse(argc, argv);
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    if (error.get_exit_code() == 0) return app.exit(error);
    fmt::print(stderr, "{}: {} (see --help)\n", app.get_name(), error.what());
    return 2;
  }
}

}  // namespace cytomill
