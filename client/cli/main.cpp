#include "client/cli/commands/commands.h"
#include "client/cli/options/request_flags.h"
#include "client/cli/options/server_flags.h"
#include "core/app/heap.h"
#include "core/app/lock_checks.h"

namespace cytomill::cli {
namespace {

void add_slide_flags(CLI::App& app, SlideOptions& options) {
  constexpr int kLeastTile = 16;
  constexpr int kMostSide = 16384;
  app.add_option("--tile", options.tile,
                 "Process in tiles of this many pixels a side; 0 for one piece")
      ->type_name("N")
      ->check((CLI::Range(kLeastTile, kMostSide) | CLI::IsMember({0})).description(""));
  app.add_option(
         "--overlap", options.overlap,
         "The largest clump that tiles must get exactly right; by default, what memory allows")
      ->type_name("PIXELS")
      ->check(CLI::Range(0, kMostSide).description(""));
  app.add_option("--level", options.level, "A slide's level; 0 is the finest")
      ->type_name("N")
      ->check(CLI::Range(0, 64).description(""));
  app.add_option("--region", options.region, "The part to process, in the pixels of level 0")
      ->type_name("X,Y,WIDTH,HEIGHT")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->check(CLI::Range(0, kMaxSide).description(""));
  app.add_flag("--tissue-only", options.tissue_only, "Skip the tiles that are only glass");
  app.add_option("--slides-at-once", options.at_once,
                 "By default, one for each address of --server")
      ->type_name("N")
      ->check(CLI::Range(1, 128).description(""));
}

void add_plate_flags(CLI::App& app, RunOptions& options) {
  app.add_option("--match", options.match,
                 "Such as '{well}_s{site}_w{channel}.tif'. {channel}, {z} and {t} join files into "
                 "fields, and other names become columns")
      ->type_name("PATTERN");
  app.add_option("--group-by", options.group_by,
                 "Also write summary.by-COLUMN.csv, with a row for each group of fields")
      ->allow_extra_args(false)
      ->delimiter(',')
      ->type_name("COLUMN[,COLUMN]");
}

void add_spatial_flags(CLI::App& app, RunOptions& options) {
  app.add_option("--within", options.within,
                 "Keep the objects inside annotations from QuPath, and write a row for each")
      ->type_name("FILE.geojson");
  app.add_option("--density", options.density_um,
                 "Also map the objects a square millimetre, in cells this wide")
      ->check(has_no_comma)
      ->type_name("MICRONS");
}

void add_run_flags(CLI::App& app, RunOptions& options) {
  app.add_option("paths", options.paths, "Images, or folders to search for them")
      ->required()
      ->type_name("FILE|FOLDER");
  app.add_option("--out", options.out, "The folder for the results")->required()->type_name("DIR");
  add_request_flags(app, options.request);
  app.add_option("--models", options.models, "A folder of models for the private server")
      ->type_name("DIR")
      ->check(CLI::Validator(CLI::ExistingDirectory).description(""));
  add_plate_flags(app, options);
  add_slide_flags(app, options.slides);
  add_spatial_flags(app, options);
  app.add_flag("--skip-existing", options.skip_existing,
               "Skip the files for which this command has already written results");
  app.add_flag("--overwrite", options.overwrite,
               "Replace the results that another input has under the same name");
  app.add_option("--reconnect-seconds", options.reconnect_seconds,
                 "How long to wait for a server that goes away")
      ->check(CLI::Range(0.0, 86400.0))
      ->capture_default_str();
  app.add_flag("--timings", options.timings, "Print the server's mean time for each stage");
  app.add_flag("--geojson", options.geojson,
               "Also write the objects' outlines, as STEM.geojson for QuPath");
  CLI::Option* no_quality =
      app.add_flag("--no-quality", options.no_quality, "Do not look for blank and blurred fields");
  app.add_option("--max-blur", options.max_blur_px,
                 "Flag the fields whose blur_px is above this, in place of the usual rule")
      ->type_name("PIXELS")
      ->check(CLI::Range(0.0, 1000.0))
      ->excludes(no_quality);
}

CLI::App* add_info_command(CLI::App& app, std::vector<std::string>& paths) {
  CLI::App* command = app.add_subcommand("info", "Show files' sizes, channels and other axes");
  command->add_option("paths", paths, "Images or slides")->required()->type_name("FILE");
  return command;
}

int dispatch(int argc, char** argv) {
  CLI::App app("Runs image pipelines on a Cytomill server.", "cytomill");
  app.require_subcommand(1);
  RunOptions options;
  std::string name;
  const auto add_command = [&](const char* command, const char* help, const char* default_server) {
    CLI::App* subcommand = app.add_subcommand(command, help);
    add_server_flags(*subcommand, options.server, std::string("By default, ") + default_server);
    return subcommand;
  };
  constexpr const char* kPrivate = "a private server runs for the length of the command";
  constexpr const char* kLocal = "127.0.0.1:50051";

  CLI::App* run_command = add_command("run", "Process images and write the results", kPrivate);
  add_run_flags(*run_command, options);
  CLI::App* steps_command = add_command("steps", "List the steps and their parameters", kPrivate);
  CLI::Option* step_name = steps_command->add_option("name", name, "Show only this step, in full");
  bool as_json = false;
  steps_command->add_flag("--json", as_json, "Print the whole catalogue as JSON")
      ->excludes(step_name);
  CLI::App* recipes_command = add_command("recipes", "List the built-in recipes", kPrivate);
  recipes_command->add_option("name", name, "Print this recipe's text");
  bool health_only = false;
  add_command("status", "Show each server's health, back ends and limits", kLocal)
      ->add_flag("--health", health_only, "Show only its health, which needs no token");
  CLI::App* info_command = add_info_command(app, options.paths);

  if (const auto status = parse_command_line(app, argc, argv)) return *status;
  if (run_command->parsed()) return run(options);
  if (info_command->parsed()) return show_info(options.paths);
  if (as_json) return show_steps_as_json(options.server);
  if (steps_command->parsed()) return show_steps(options.server, name);
  if (recipes_command->parsed()) return show_recipes(options.server, name);
  if (options.server.address.empty()) options.server.address = kLocal;
  return show_status(options.server, health_only);
}

}  // namespace
}  // namespace cytomill::cli

int main(int argc, char** argv) {
  cytomill::keep_freed_memory();
  cytomill::skip_deadlock_checks();
  return cytomill::cli::report_failure("cytomill",
                                       [&] { return cytomill::cli::dispatch(argc, argv); });
}
