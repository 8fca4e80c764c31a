#include "server/config.h"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cstdlib>
#include <limits>
#include <optional>
#include <set>
#include <sstream>
#include <vector>

#include "core/app/command_line.h"
#include "core/app/machine.h"

namespace cytomill {
namespace {

// Kernels index a launch's threads with 32 bits.
constexpr std::int64_t kLargestMaxPixels = 1'000'000'000;
constexpr int kMostThreads = 256;
constexpr int kSecondsInDay = 86400;

std::string variable_for(const std::string& flag) {
  std::string name = "CYTOMILL_";
  for (const char c : flag) name += c == '-' ? '_' : static_cast<char>(std::toupper(c));
  return name;
}

// Left to themselves, gRPC takes a missing port as 443, and the metrics server takes a missing host
// as every interface.
CLI::Validator host_and_port_or(const std::string& prefix, const std::string& shown) {
  const auto check = [=](const std::string& address) -> std::string {
    const std::size_t colon = address.rfind(':');
    const char* end = address.data() + address.size();
    std::uint16_t port = 0;
    const auto parsed = std::from_chars(address.data() + (colon + 1), end, port);
    const bool has_both =
        colon != std::string::npos && colon > 0 && parsed.ec == std::errc{} && parsed.ptr == end;
    if (has_both || address.starts_with(prefix)) return "";
    return fmt::format("it takes HOST:PORT or {}, not '{}'", shown, address);
  };
  return {check, ""};
}

class Flags {
 public:
  explicit Flags(CLI::App& app) : app_(app) {}

  template <class Value>
  CLI::Option* add(const std::string& name, Value& value, const std::string& help) {
    read_variable(name);
    return app_.add_option("--" + name, value, help)->take_last()->capture_default_str();
  }

  void add_switch(const std::string& name, bool& value, const std::string& help) {
    read_variable(name);
    app_.add_flag("--" + name, value, help)->take_last();
  }

  // An empty path, as from an unset shell variable, must not quietly turn a protection off.
  void add_file(const std::string& name, std::string& path, const std::string& help) {
    add(name, path, help)
        ->type_name("FILE")
        ->check(CLI::Validator(CLI::ExistingPath).description(""));
  }

  // Variables go in as flags, before the real ones. CLI11 could read them itself, but its newer
  // versions silently ignore one that is out of range.
  std::optional<int> parse(int argc, char** argv) {
    std::vector<char*> words(argv, argv + argc);
    for (std::string& flag : from_environment_) words.insert(words.begin() + 1, flag.data());
    return parse_command_line(app_, static_cast<int>(words.size()), words.data());
  }

  CLI::Option* add_bytes(const std::string& name, std::uint64_t& value, const std::string& help,
                         const std::string& shown_default) {
    return add(name, value, help)
        ->transform(CLI::AsSizeValue(true).description(""))
        ->type_name("SIZE")
        ->default_str(shown_default);
  }

 private:
  void read_variable(const std::string& name) {
    const std::string variable = variable_for(name);
    if (const char* text = std::getenv(variable.c_str()); text != nullptr && *text != '\0') {
      from_environment_.push_back("--" + name + "=" + text);
    }
  }

  CLI::App& app_;
  std::vector<std::string> from_environment_;
};

std::vector<int> parse_devices(const std::string& text) {
  if (text == "all") return {};
  std::set<int> devices;
  std::istringstream list(text + ",");
  while (list.peek() != EOF) {
    int index = -1;
    char comma = 0;
    if (!(list >> index >> comma) || comma != ',' || index < 0) {
      throw CLI::ValidationError(
          "--devices", fmt::format("it takes all, or numbers such as 0,2, not '{}'", text));
    }
    devices.insert(index);
  }
  return {devices.begin(), devices.end()};
}

void add_access_flags(Flags& flags, Config& config) {
  flags.add("listen", config.listen, "HOST:PORT or unix:PATH for gRPC; port 0 picks a free one")
      ->check(host_and_port_or("unix:", "unix:PATH"));
  flags.add("metrics-listen", config.metrics_listen, "HOST:PORT for /metrics, or off")
      ->check(host_and_port_or("off", "off"));
  AccessOptions& access = config.access;
  flags.add_file("tls-cert", access.tls_cert, "Serve TLS with this chain of certificates");
  flags.add_file("tls-key", access.tls_key, "The first certificate's private key");
  flags.add_file("tls-client-ca", access.tls_client_ca,
                 "Admit only clients with a certificate from one of these authorities");
  flags.add_file("token-file", access.token_file,
                 "Admit only calls with one of these bearer tokens, one a line");
  flags.add_switch("insecure", access.insecure, "Listen beyond loopback with no authentication");
}

CLI::Validator up_to(std::uint64_t most) {
  return CLI::Range(std::uint64_t{1}, most).description("");
}

void add_limit_flags(Flags& flags, Config& config) {
  flags.add("max-queue", config.max_queue, "Requests accepted and not yet answered")
      ->check(CLI::Range(1, 1'000'000));
  flags
      .add_bytes("max-queue-bytes", config.max_queue_bytes, "The memory that those may need",
                 "half of what the process may have")
      ->check(up_to(std::uint64_t{1} << 50));
  flags.add_bytes("max-message-bytes", config.max_message_bytes, "The largest request", "512MiB")
      ->check(up_to(std::numeric_limits<int>::max()));
  flags.add("max-pixels", config.max_pixels, "The largest image")
      ->check(CLI::Range(std::int64_t{1}, kLargestMaxPixels));
  Limits& limits = config.limits;
  flags.add("max-steps", limits.steps, "Steps in a pipeline")->check(CLI::Range(1, 4096));
  flags
      .add("max-kernel-size", limits.kernel_size, "The width of a step's neighbourhood, in pixels")
      ->check(CLI::Range(1, 1'000'000));
  flags.add("max-work", limits.work, "Operations on pixels in one request, as estimated")
      ->check(up_to(std::uint64_t{1} << 62));
  flags.add("max-outputs", limits.outputs, "Results in a reply")->check(CLI::Range(1, 1024));
  flags.add("max-objects", limits.objects, "Objects that measure, filter and paint take")
      ->check(CLI::Range(1, 100'000'000));
  flags.add("reply-seconds", config.reply_seconds, "How long a client may leave a reply unread")
      ->check(CLI::Range(1, kSecondsInDay));
  flags
      .add("upload-seconds", config.upload_seconds,
           "How long an upload may stall, or fall behind its least rate")
      ->check(CLI::Range(1, kSecondsInDay));
  flags
      .add_bytes("min-upload-rate", config.min_upload_rate,
                 "The least that a slide's upload must bring each second", "128KiB")
      ->check(up_to(std::uint64_t{1} << 40));
}

void add_slide_flags(Flags& flags, Config& config) {
  if (const char* folder = std::getenv("TMPDIR"); folder != nullptr && *folder != '\0')
    config.spool_dir = folder;
  flags.add("spool-dir", config.spool_dir, "Where slides and their intermediate results are kept")
      ->type_name("DIR")
      ->check(CLI::Validator(CLI::ExistingDirectory).description(""))
      ->default_str("TMPDIR, or /var/tmp");
  flags.add_bytes("spool-bytes", config.spool_bytes, "The disk space that those share", "64GiB")
      ->check(up_to(std::uint64_t{1} << 50));
  flags.add("max-slides", config.max_slides, "Slides in progress at once")
      ->check(CLI::Range(1, 64));
  flags.add("max-slide-pixels", config.max_slide_pixels, "The largest slide")
      ->check(up_to(std::uint64_t{kMaxSide} * kMaxSide));
  flags.add("max-slide-objects", config.max_slide_objects, "Objects in one result of a slide")
      ->check(CLI::Range(1, 1'000'000'000));
}

}  // namespace

std::variant<Config, int> parse_config(int argc, char** argv) {
  Config config;
  config.workers = std::min(usable_cores(), kMostThreads);
  config.max_queue_bytes = usable_memory_bytes() / 2;
  std::string jpeg_decoder = "auto";
  std::string devices = "all";
  std::string models;

  CLI::App app("Runs image pipelines for gRPC clients, on GPUs or the CPU.", "cytomill-server");
  app.footer(
      "A SIZE is in bytes, or has a unit: 500MB, 2GiB.\n"
      "Each flag is also an environment variable: CYTOMILL_MAX_QUEUE for --max-queue.");
  app.callback([&] { config.devices = parse_devices(devices); });
  Flags flags(app);
  add_access_flags(flags, config);
  flags
      .add("backend", config.backend, "The default back end; auto takes the GPUs if there are any")
      ->check(CLI::IsMember({"auto", "gpu", "cpu", "reference"}));
  flags.add("devices", devices, "The GPUs to use, such as 0,2");
  flags
      .add("streams", config.streams,
           "Requests that the default back end runs at once, on each GPU")
      ->check(CLI::Range(1, kMostThreads))
      ->default_str("12 on a GPU, else --workers");
  flags.add("decoders", config.decoders, "Threads that decode batches of JPEG files on each GPU")
      ->check(CLI::Range(1, 16));
  flags
      .add("workers", config.workers,
           "Threads in each CPU pool: checking, decoding, encoding and cpu steps")
      ->check(CLI::Range(1, kMostThreads));
  flags.add("jpeg-decoder", jpeg_decoder, "cpu keeps JPEG files off the GPU")
      ->check(CLI::IsMember({"auto", "cpu"}));
  flags.add_bytes("gpu-memory", config.gpu.device_bytes, "Each GPU's budget",
                  "90% of what is free");
  flags.add_bytes("pinned-memory", config.gpu.pinned_bytes,
                  "Host memory for copies to and from each GPU", "1GiB");
  flags.add("models", models, "A folder of further models, each called NAME.onnx")
      ->type_name("DIR")
      ->check(CLI::Validator(CLI::ExistingDirectory).description(""));
  add_limit_flags(flags, config);
  add_slide_flags(flags, config);
  flags
      .add("shutdown-seconds", config.shutdown_seconds,
           "How long accepted requests get after SIGTERM")
      ->check(CLI::Range(0, kSecondsInDay));
  flags
      .add("connection-seconds", config.connection_seconds,
           "How soon clients are told to connect anew, and so find new replicas; 0 for never")
      ->check(CLI::Range(0, kSecondsInDay));
  flags.add("log-level", config.log_level, "debug logs every request")
      ->check(CLI::IsMember({"debug", "info", "warning", "error"}));

  if (const auto status = flags.parse(argc, argv)) return *status;
  if (app.count("--upload-seconds") == 0)
    config.upload_seconds = std::min(config.upload_seconds, config.reply_seconds);
  config.gpu.decodes_jpeg = jpeg_decoder == "auto";
  if (!models.empty()) config.models.add_folder(models);
  return config;
}

}  // namespace cytomill
