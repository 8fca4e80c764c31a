#include "server/telemetry/metrics.h"

#include <fmt/core.h>
#include <prometheus/counter.h>
#include <prometheus/exposer.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>

#include <array>
#include <map>
#include <mutex>
#include <set>
#include <shared_mutex>
#include <utility>

#include "core/app/heap.h"
#include "core/app/status_name.h"

namespace cytomill {
namespace {

using prometheus::Counter;
using prometheus::Family;
using prometheus::Gauge;
using prometheus::Histogram;

constexpr std::array kStatusesInUse = {
    "OK",       "CANCELLED",   "INVALID_ARGUMENT", "DEADLINE_EXCEEDED",  "RESOURCE_EXHAUSTED",
    "INTERNAL", "UNAVAILABLE", "UNAUTHENTICATED",  "FAILED_PRECONDITION"};

Histogram::BucketBoundaries seconds_buckets() {
  return {1e-5,  2.5e-5, 5e-5, 1e-4, 2.5e-4, 5e-4, 1e-3, 2.5e-3, 5e-3, 0.01,
          0.025, 0.05,   0.1,  0.25, 0.5,    1,    2.5,  5,      10,   30};
}

// A family with two labels. Looking a series up in the family would take its lock each time.
template <class Metric>
class SeriesCache {
 public:
  SeriesCache(Family<Metric>& family, std::string first_label, std::string second_label)
      : family_(family), labels_(std::move(first_label), std::move(second_label)) {}

  Metric& at(std::string_view first, std::string_view second) {
    std::pair<std::string, std::string> key(first, second);
    {
      const std::shared_lock lock(mutex_);
      if (const auto found = series_.find(key); found != series_.end()) return *found->second;
    }
    const prometheus::Labels labels = {{labels_.first, key.first}, {labels_.second, key.second}};
    const std::scoped_lock lock(mutex_);
    if constexpr (std::is_same_v<Metric, Histogram>) {
      return *(series_[key] = &family_.Add(labels, seconds_buckets()));
    } else {
      return *(series_[key] = &family_.Add(labels));
    }
  }

 private:
  Family<Metric>& family_;
  std::pair<std::string, std::string> labels_;
  std::shared_mutex mutex_;
  std::map<std::pair<std::string, std::string>, Metric*> series_;
};

// Clients can make up endless chains of steps, and a series never expires.
class StageLabels {
 public:
  std::string_view label_of(const std::string& stage) {
    constexpr std::size_t kMostFusedNames = 100;
    if (stage.find('+') == std::string::npos) return stage;
    const std::scoped_lock lock(mutex_);
    if (fused_.size() < kMostFusedNames) fused_.insert(stage);
    if (fused_.contains(stage)) return stage;
    return "fused";
  }

 private:
  std::mutex mutex_;
  std::set<std::string> fused_;
};

}  // namespace

struct Metrics::Series {
  Series(const Config& config, const Backends& offered) : backends(offered) {
    const auto set_once = [&](const char* name, const char* help, std::uint64_t value) {
      gauge(name, help).Add({}).Set(static_cast<double>(value));
    };
    set_once("queue_limit", "Requests that may be accepted and not yet answered.",
             config.max_queue);
    set_once("queue_limit_bytes", "The memory that those may need.", config.max_queue_bytes);
    set_once("spool_limit_bytes", "The disk space that slides may hold.", config.spool_bytes);
    // Series that exist from the start give rate() a zero to begin at.
    auto& durations = histogram("request_seconds", "From a request's arrival to its reply.");
    for (std::size_t rpc = 0; rpc < kRpcNames.size(); ++rpc) {
      for (const char* status : kStatusesInUse) requests.at(kRpcNames.at(rpc), status);
      request_seconds.at(rpc) = &durations.Add({{"rpc", kRpcNames.at(rpc)}}, seconds_buckets());
    }
    for (const BackendOptions& options : backends.all()) {
      const std::string name(options.backend->name());
      lanes.Add({{"backend", name}}).Increment(options.lanes);
      for (const char* stage : {"queue", "decode", "encode"}) stage_seconds.at(name, stage);
      if (options.backend->devices().empty()) continue;
      for (const char* stage : {"upload", "deflate", "download"}) stage_seconds.at(name, stage);
    }
  }

  Family<Counter>& counter(const std::string& name, const std::string& help) {
    return prometheus::BuildCounter().Name("cytomill_" + name).Help(help).Register(registry);
  }
  Family<Gauge>& gauge(const std::string& name, const std::string& help) {
    return prometheus::BuildGauge().Name("cytomill_" + name).Help(help).Register(registry);
  }
  Family<Histogram>& histogram(const std::string& name, const std::string& help) {
    return prometheus::BuildHistogram().Name("cytomill_" + name).Help(help).Register(registry);
  }

  void read_gauges(const Scheduler& scheduler, const slide::Spool& spool) {
    spool_bytes.Set(static_cast<double>(spool.used_bytes()));
    queue_depth.Set(static_cast<double>(scheduler.queue_depth()));
    queue_bytes.Set(static_cast<double>(scheduler.admission().held_bytes()));
    heap_bytes.Set(static_cast<double>(heap_bytes_in_use()));
    for (const BackendOptions& options : backends.all()) {
      const Backend& backend = *options.backend;
      busy_lanes.Add({{"backend", std::string(backend.name())}})
          .Set(scheduler.busy_lanes(backend.name()));
      for (const DeviceStatus& device : backend.devices()) {
        const std::string index = std::to_string(device.index);
        gpu_memory.at(index, "used").Set(static_cast<double>(device.used_bytes));
        gpu_memory.at(index, "reserved").Set(static_cast<double>(device.reserved_bytes));
        gpu_memory.at(index, "budget").Set(static_cast<double>(device.budget_bytes));
      }
    }
  }

  const Backends& backends;
  prometheus::Registry registry;

  SeriesCache<Counter> requests{counter("requests_total", "Requests answered."), "rpc", "status"};
  std::array<Histogram*, kRpcNames.size()> request_seconds{};
  StageLabels stage_labels;
  SeriesCache<Histogram> stage_seconds{
      histogram("stage_seconds", "The time that successful requests spent in each stage."),
      "backend", "stage"};
  SeriesCache<Counter> images{counter("images_total", "Input images of successful requests."),
                              "backend", "decoder"};
  Counter& pixels = counter("pixels_total", "Input pixels of successful requests.").Add({});
  Family<Counter>& bytes = counter("bytes_total", "Bytes of images in requests and replies.");
  Counter& bytes_received = bytes.Add({{"direction", "received"}});
  Counter& bytes_sent = bytes.Add({{"direction", "sent"}});
  Histogram& batch_size = histogram("batch_size", "Images in each batch for the hardware decoder.")
                              .Add({}, Histogram::BucketBoundaries{1, 2, 4, 8, 16, 32, 64});
  Gauge& queue_depth = gauge("queue_depth", "Requests waiting for a stage.").Add({});
  Gauge& queue_bytes =
      gauge("queue_bytes",
            "The memory that uploads, accepted requests and unsent replies may need.")
          .Add({});
  Gauge& heap_bytes = gauge("heap_bytes", "Host memory that is allocated and not freed.").Add({});
  Gauge& slides = gauge("slides", "Slides in progress.").Add({});
  Gauge& spool_bytes = gauge("spool_bytes", "The disk space that they hold.").Add({});
  Family<Gauge>& lanes = gauge("lanes", "Requests that a back end can run at once.");
  Family<Gauge>& busy_lanes = gauge("busy_lanes", "Lanes that are running a request.");
  SeriesCache<Gauge> gpu_memory{
      gauge("gpu_memory_bytes", "A GPU's budget, and the state of its memory pool."), "device",
      "state"};
};

class Metrics::Exposition final : public Metrics::Endpoint {
 public:
  Exposition(const std::string& address, Series& series, const Scheduler& scheduler,
             const slide::Spool& spool)
      : scrape_(std::make_shared<Scrape>(series, scheduler, spool)),
        // Each connection takes a thread until it has sent its request, or that time has passed.
        exposer_(std::vector<std::string>{"listening_ports", address, "num_threads", "64",
                                          "request_timeout_ms", "1000"}) {
    exposer_.RegisterCollectable(scrape_);
  }

  [[nodiscard]] int port() const override { return exposer_.GetListeningPorts().front(); }

 private:
  class Scrape final : public prometheus::Collectable {
   public:
    Scrape(Series& series, const Scheduler& scheduler, const slide::Spool& spool)
        : series_(series), scheduler_(scheduler), spool_(spool) {}

    [[nodiscard]] std::vector<prometheus::MetricFamily> Collect() const override {
      series_.read_gauges(scheduler_, spool_);
      return series_.registry.Collect();
    }

   private:
    Series& series_;
    const Scheduler& scheduler_;
    const slide::Spool& spool_;
  };

  std::shared_ptr<Scrape> scrape_;
  prometheus::Exposer exposer_;
};

Metrics::Metrics(const Config& config, const Backends& backends)
    : series_(std::make_unique<Series>(config, backends)) {}

Metrics::~Metrics() = default;

void Metrics::count_request(Rpc rpc, int status_code, double seconds) {
  const auto index = static_cast<std::size_t>(rpc);
  series_->requests.at(kRpcNames.at(index), status_name(status_code)).Increment();
  series_->request_seconds.at(index)->Observe(seconds);
}

void Metrics::count_received(std::size_t bytes) {
  series_->bytes_received.Increment(static_cast<double>(bytes));
}

void Metrics::count_sent(std::size_t bytes) {
  series_->bytes_sent.Increment(static_cast<double>(bytes));
}

void Metrics::count_image(std::string_view backend, std::string_view decoder, const Shape& shape) {
  series_->images.at(backend, decoder).Increment();
  series_->pixels.Increment(static_cast<double>(shape.pixels()));
}

void Metrics::count_slides(int change) {
  series_->slides.Increment(change);
}

void Metrics::count_result(const JobResult& result) {
  for (const StageTime& stage : result.stages) {
    series_->stage_seconds.at(result.backend, series_->stage_labels.label_of(stage.name))
        .Observe(stage.ms / 1000);
  }
  for (const JobResult::Input& input : result.inputs) {
    count_image(result.backend, input.decoder, input.shape);
  }
  for (const JobResult::Output& output : result.outputs) {
    if (const auto* image = std::get_if<EncodedImage>(&output.data))
      count_sent(image->bytes.size());
  }
}

void Metrics::count_batch(std::size_t images) {
  series_->batch_size.Observe(static_cast<double>(images));
}

std::unique_ptr<Metrics::Endpoint> Metrics::serve(const std::string& address,
                                                  const Scheduler& scheduler,
                                                  const slide::Spool& spool) {
  // The HTTP server wants an IP address.
  const std::string numeric =
      address.starts_with("localhost:") ? "127.0.0.1" + address.substr(address.find(':')) : address;
  try {
    return std::make_unique<Exposition>(numeric, *series_, scheduler, spool);
  } catch (const std::runtime_error&) {
    throw Error(
        ErrorCode::kInvalidArgument,
        fmt::format("cannot serve metrics on {}: the port is in use, or the address is wrong "
                    "(--metrics-listen)",
                    address));
  }
}

}  // namespace cytomill
