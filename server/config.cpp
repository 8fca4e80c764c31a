#include "server/config.h"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cstdlib>
#include <limits>
#include <optional>
#include <thread>
#include <vector>

#include "core/command_line.h"

namespace cytomill {
namespace {

// Kernels index a launch's threads with 32 bits.
constexpr std::int64_t kLargestMaxPixels = 1'000'000'000;
constexpr int kMostThreads = 256;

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
    const std::string variable = variable_for(name);
    if (const char* text = std::getenv(variable.c_str()); text != nullptr && *text != '\0') {
      from_environment_.push_back("--" + name + "=" + text);
    }
    return app_.add_option("--" + name, value, help)->take_last()->capture_default_str();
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
  CLI::App& app_;
  std::vector<std::string> from_environment_;
};

}  // namespace

std::variant<Config, int> parse_config(int argc, char** argv) {
  Config config;
  config.workers =
      std::clamp(static_cast<int>(std::thread::hardware_concurrency()), 1, kMostThreads);
  std::string jpeg_decoder = "auto";

  CLI::App app("Runs image pipelines for gRPC clients, on a GPU or the CPU.", "cytomill-server");
  app.footer(
      "A SIZE is in bytes, or has a unit: 500MB, 2GiB.\n"
      "Each flag is also an environment variable: CYTOMILL_MAX_QUEUE for --max-queue.");
  Flags flags(app);
  flags.add("listen", config.listen, "HOST:PORT or unix:PATH for gRPC; port 0 picks a free one")
      ->check(host_and_port_or("unix:", "unix:PATH"));
  flags.add("metrics-listen", config.metrics_listen, "HOST:PORT for /metrics, or off")
      ->check(host_and_port_or("off", "off"));
  flags.add("backend", config.backend, "The default back end; auto takes the GPU if there is one")
      ->check(CLI::IsMember({"auto", "gpu", "cpu", "reference"}));
  flags.add("streams", config.streams, "Requests that the default back end runs at once")
      ->check(CLI::Range(1, kMostThreads))
      ->default_str("8 on a GPU, else --workers");
  flags.add("decoders", config.decoders, "Threads that feed the GPU's JPEG engines")
      ->check(CLI::Range(1, 16));
  flags.add("workers", config.workers, "CPU threads that decode, and as many that encode")
      ->check(CLI::Range(1, kMostThreads));
  flags.add("jpeg-decoder", jpeg_decoder, "cpu keeps JPEG files off the GPU's engines")
      ->check(CLI::IsMember({"auto", "cpu"}));
  flags.add("max-queue", config.max_queue, "Requests accepted and not yet answered")
      ->check(CLI::Range(1, 1'000'000));
  flags
      .add_bytes("max-queue-bytes", config.max_queue_bytes, "The memory that those may need",
                 "8GiB")
      ->check(CLI::Range(std::uint64_t{1}, std::uint64_t{1} << 50).description(""));
  flags.add_bytes("max-message-bytes", config.max_message_bytes, "The largest request", "512MiB")
      ->check(CLI::Range(1, std::numeric_limits<int>::max()).description(""));
  flags.add("max-pixels", config.max_pixels, "The largest image")
      ->check(CLI::Range(std::int64_t{1}, kLargestMaxPixels));
  flags.add_bytes("gpu-memory", config.gpu.device_bytes, "The GPU's budget", "80% of what is free");
  flags.add_bytes("pinned-memory", config.gpu.pinned_bytes,
                  "Host memory for copies to and from the GPU", "512MiB");
  flags
      .add("shutdown-seconds", config.shutdown_seconds,
           "How long accepted requests get after SIGTERM")
      ->check(CLI::Range(0, 86400));
  flags.add("log-level", config.log_level, "debug also logs each refusal")
      ->check(CLI::IsMember({"debug", "info", "warning", "error"}));

  if (const auto status = flags.parse(argc, argv)) return *status;
  config.gpu.hardware_jpeg = jpeg_decoder == "auto";
  return config;
}

}  // namespace cytomill
