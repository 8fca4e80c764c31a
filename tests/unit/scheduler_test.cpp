#include "server/scheduler.h"

#include <algorithm>
#include <future>
#include <latch>
#include <mutex>
#include <semaphore>
#include <thread>

#include "codec/jpeg.h"
#include "tests/unit/support.h"

namespace cytomill::test {
namespace {

using ::testing::ElementsAre;
using ::testing::Field;
using ::testing::HasSubstr;

// Holds up threads at a known point, so that tests need no timing.
class Gate {
 public:
  void pass() {
    arrived_.release();
    open_.wait();
  }
  void await_arrival() { arrived_.acquire(); }
  void open() { open_.count_down(); }

 private:
  std::counting_semaphore<> arrived_{0};
  std::latch open_{1};
};

// The reference, with a batch decoder for JPEG files and a gate before each lane and batch.
class GatedBackend final : public Backend {
 public:
  Gate lane_gate;
  Gate decoder_gate;

  [[nodiscard]] std::string_view name() const override { return "gated"; }
  [[nodiscard]] bool decodes(const Source& source) const override {
    return source.format == Format::kJpeg;
  }
  std::unique_ptr<Lane> make_lane() override { return std::make_unique<GatedLane>(lane_gate); }
  std::unique_ptr<BatchDecoder> make_decoder() override {
    return std::make_unique<Decoder>(decoder_gate);
  }

 private:
  struct Pixels final : Resident {
    explicit Pixels(Image decoded) : image(std::move(decoded)) {}
    Image image;
  };

  class GatedLane final : public Lane {
   public:
    explicit GatedLane(Gate& gate) : gate_(gate) {}
    void begin_stage(const std::string& name) override { inner_->begin_stage(name); }
    ResidentPtr load(Decoded input) override {
      gate_.pass();
      if (std::holds_alternative<Image>(input)) return inner_->load(std::move(input));
      return inner_->load(std::move(static_cast<Pixels&>(*std::get<ResidentPtr>(input)).image));
    }
    ResidentPtr convert(const Resident& from, Type to) override {
      return inner_->convert(from, to);
    }
    StageResult run(std::span<const Step> steps,
                    std::span<const Resident* const> operands) override {
      return inner_->run(steps, operands);
    }
    Data fetch(const Resident& result) override { return inner_->fetch(result); }
    std::vector<StageTime> finish() override { return inner_->finish(); }
    void abandon() noexcept override { inner_->abandon(); }

   private:
    Gate& gate_;
    std::unique_ptr<Lane> inner_ = reference_backend().make_lane();
  };

  class Decoder final : public BatchDecoder {
   public:
    explicit Decoder(Gate& gate) : gate_(gate) {}
    [[nodiscard]] std::string_view name() const override { return "batched"; }
    [[nodiscard]] std::size_t batch_size(std::size_t waiting) const override {
      return std::min<std::size_t>(waiting, 4);
    }
    Batch decode(std::span<const Source* const> sources) override {
      gate_.pass();
      Batch batch{{}, {"decode", now_ms()}};
      for (const Source* source : sources) {
        batch.images.push_back(as_plain_jpeg(source->bytes)
                                   ? std::make_unique<Pixels>(cytomill::decode(*source))
                                   : nullptr);
      }
      return batch;
    }

   private:
    Gate& gate_;
  };
};

class Scheduling : public ::testing::Test {
 protected:
  void start(int lanes, std::size_t max_queue, std::uint64_t max_bytes = std::uint64_t{1} << 30) {
    scheduler = std::make_unique<Scheduler>(
        SchedulerOptions{.backends = {{&backend, lanes, 1}},
                         .cpu_workers = 2,
                         .max_queue = max_queue,
                         .max_queue_bytes = max_bytes,
                         .on_batch = [this](std::size_t size) { batch_sizes.push_back(size); }});
  }

  std::future<JobOutcome> submit(const std::string& file, const std::string& pipeline = "gray",
                                 const std::atomic<bool>* cancelled = nullptr) {
    const Source source = inspect_file(file);
    const auto promise = std::make_shared<std::promise<JobOutcome>>();
    scheduler->submit({.backend = &backend,
                       .inputs = {{"input", source}},
                       .plan = plan_for(backend, pipeline, source.shape),
                       .formats = {Format::kRaw},
                       .working_bytes = 3 * source.shape.bytes(),
                       .cancelled = cancelled},
                      [promise](JobOutcome outcome) { promise->set_value(std::move(outcome)); });
    return promise->get_future();
  }

  ErrorCode why_not_admitted(const std::string& file) {
    try {
      submit(file);
    } catch (const Error& error) {
      return error.code();
    }
    return ErrorCode::kInternal;
  }

  static JobResult result(std::future<JobOutcome> future) {
    return std::get<JobResult>(future.get());
  }
  static Error error(std::future<JobOutcome> future) { return std::get<Error>(future.get()); }

  static std::string gray_of(const std::string& file) {
    return encode(result_of(reference_backend(), "gray", decode(inspect_file(file))), Format::kRaw);
  }

  const std::string jpeg = encode_jpeg(textured({Type::kU8, 64, 48, 3}), {});
  const std::string png = encode(textured({Type::kU8, 64, 48, 3}), Format::kPng);
  GatedBackend backend;
  std::vector<std::size_t> batch_sizes;
  std::unique_ptr<Scheduler> scheduler;
};

TEST_F(Scheduling, RunsAsManyJobsAtOnceAsThereAreLanes) {
  start(3, 10);
  std::vector<std::future<JobOutcome>> jobs(5);
  for (auto& job : jobs) job = submit(png);
  for (int i = 0; i < 3; ++i) backend.lane_gate.await_arrival();
  while (scheduler->queue_depth() != 2) std::this_thread::yield();
  EXPECT_EQ(scheduler->busy_lanes("gated"), 3);
  backend.lane_gate.open();
  for (auto& job : jobs) {
    EXPECT_THAT(result(std::move(job)).stages,
                ElementsAre(Field(&StageTime::name, "queue"), Field(&StageTime::name, "decode"),
                            Field(&StageTime::name, "gray"), Field(&StageTime::name, "encode")));
  }
  EXPECT_EQ(scheduler->busy_lanes("gated"), 0);
  EXPECT_EQ(scheduler->queue_depth(), 0);
}

TEST_F(Scheduling, RefusesPastItsCountAndAcceptsAgainAfterAReply) {
  start(1, 2);
  auto first = submit(png);
  auto second = submit(png);
  EXPECT_EQ(why_not_admitted(png), ErrorCode::kOverloaded);
  backend.lane_gate.open();
  first.wait();
  second.wait();
  EXPECT_EQ(result(submit(png)).outputs.size(), 1);
}

TEST_F(Scheduling, CountsDecodedBytesAndTellsTooLargeFromBusy) {
  start(1, 100, 800'000);
  const std::string blank = encode(Image::zeros({Type::kU8, 400, 400, 1}), Format::kPng);
  auto first = submit(blank);
  EXPECT_EQ(why_not_admitted(blank), ErrorCode::kOverloaded);
  EXPECT_EQ(why_not_admitted(encode(Image::zeros({Type::kU8, 900, 900, 1}), Format::kPng)),
            ErrorCode::kInvalidArgument);
  backend.lane_gate.open();
  first.wait();
}

TEST_F(Scheduling, BatchesWhatIsWaitingAndABadFileFailsAlone) {
  start(2, 10);
  backend.lane_gate.open();
  const std::string truncated = jpeg.substr(0, jpeg.size() - 100);
  const std::string declined = encode_jpeg(textured({Type::kU8, 64, 48, 3}), {90, {4, 1}});
  const std::string other = encode_jpeg(textured({Type::kU8, 40, 90, 3}, 2), {});
  auto alone = submit(jpeg);
  backend.decoder_gate.await_arrival();
  auto before = submit(jpeg);
  auto bad = submit(truncated);
  auto unusual = submit(declined);
  auto after = submit(other);
  auto last = submit(jpeg);
  backend.decoder_gate.open();

  EXPECT_THAT(error(std::move(bad)).what(), HasSubstr("input: the JPEG file is truncated"));
  const auto expect = [](std::future<JobOutcome>& job, const std::string& file,
                         std::string_view decoder) {
    const JobResult done = result(std::move(job));
    EXPECT_EQ(done.inputs[0].decoder, decoder);
    EXPECT_EQ(std::get<EncodedImage>(done.outputs[0].data).bytes, gray_of(file));
  };
  expect(alone, jpeg, "batched");
  expect(before, jpeg, "batched");
  expect(unusual, declined, "libjpeg-turbo");
  expect(after, other, "batched");
  expect(last, jpeg, "batched");
  EXPECT_THAT(batch_sizes, ElementsAre(1, 4, 1));
}

TEST_F(Scheduling, DropsACancelledJobBeforeItsNextStage) {
  start(1, 10);
  std::atomic<bool> cancelled = false;
  auto running = submit(png);
  backend.lane_gate.await_arrival();
  auto waiting = submit(png, "gray", &cancelled);
  cancelled = true;
  backend.lane_gate.open();
  EXPECT_EQ(error(std::move(waiting)).code(), ErrorCode::kCancelled);
  EXPECT_EQ(result(std::move(running)).outputs.size(), 1);
}

TEST_F(Scheduling, FinishesEveryAcceptedJobBeforeItStops) {
  start(2, 500);
  std::vector<std::future<JobOutcome>> jobs(300);
  for (std::size_t i = 0; i < jobs.size(); ++i) jobs[i] = submit(i % 2 == 0 ? jpeg : png);
  backend.decoder_gate.open();
  backend.lane_gate.open();
  scheduler.reset();
  for (auto& job : jobs) {
    ASSERT_EQ(job.wait_for(std::chrono::seconds(0)), std::future_status::ready);
    EXPECT_EQ(result(std::move(job)).outputs.size(), 1);
  }
}

}  // namespace
}  // namespace cytomill::test
