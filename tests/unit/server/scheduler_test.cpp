#include "server/scheduling/scheduler.h"

#include <algorithm>
#include <array>
#include <future>
#include <latch>
#include <limits>
#include <mutex>
#include <semaphore>
#include <thread>

#include "codec/jpeg/jpeg.h"
#include "core/base/memory_gate.h"
#include "tests/unit/support/hooked_backend.h"
#include "tests/unit/support/support.h"

namespace cytomill::test {
namespace {

using ::testing::ElementsAre;
using ::testing::Field;
using ::testing::HasSubstr;
using Action = HookedBackend::Action;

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

TEST(MemoryGate, LetsRequestsInTogetherOnlyWhileTheyFit) {
  MemoryGate gate(100);
  std::optional<MemoryGate::Share> first(std::in_place, gate, 60);
  std::optional<MemoryGate::Share> second(std::in_place, gate, 40);
  // One that is larger than the device waits until it is alone.
  const std::future<void> large =
      std::async(std::launch::async, [&] { const MemoryGate::Share share(gate, 500); });
  constexpr std::chrono::milliseconds kMoment(20);
  EXPECT_EQ(large.wait_for(kMoment), std::future_status::timeout);
  first.reset();
  EXPECT_EQ(large.wait_for(kMoment), std::future_status::timeout);
  second.reset();
  large.wait();
}

TEST(MemoryGate, GrowsOnlyByWhatHasBeenReserved) {
  MemoryGate gate(100);
  std::vector<std::uint64_t> reserved;
  const auto reserve = [&](std::uint64_t more) { reserved.push_back(more); };
  const MemoryGate::Share first(gate, 60);
  const std::future<void> second =
      std::async(std::launch::async, [&] { const MemoryGate::Share share(gate, 60); });
  EXPECT_THROW(gate.grow_to(500, [](std::uint64_t) { throw std::bad_alloc(); }), std::bad_alloc);
  gate.grow_to(80, reserve);
  EXPECT_EQ(second.wait_for(std::chrono::milliseconds(20)), std::future_status::timeout);
  gate.grow_to(120, reserve);
  second.wait();
  EXPECT_THAT(reserved, ::testing::ElementsAre(20));
}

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
    scheduler->submit(
        {.backend = &backend,
         .inputs = {{"input", source}},
         .plan = std::make_shared<const Plan>(plan_for(backend, pipeline, source.shape)),
         .formats = {Format::kRaw},
         .memory = {3 * source.shape.bytes()},
         .client = client,
         .deadline_ms = deadline_ms,
         .cancelled = cancelled},
        [promise](JobOutcome outcome) {
          // A ticket must not outlive the scheduler.
          if (auto* done = std::get_if<JobResult>(&outcome)) done->ticket = {};
          promise->set_value(std::move(outcome));
        });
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

  static std::string of_width(int width, Format format = Format::kPng) {
    return encode(textured({Type::kU8, width, 48, 3}), format);
  }

  void open_gates() {
    decoder_gate.open();
    lane_gate.open();
  }

  const std::string jpeg = encode_jpeg(textured({Type::kU8, 64, 48, 3}), {});
  const std::string png = encode(textured({Type::kU8, 64, 48, 3}), Format::kPng);
  Gate lane_gate;
  Gate decoder_gate;
  HookedBackend::Hook fault = [](Action, int) {};
  HookedBackend backend{[this](Action action, int width) {
    if (action == Action::kDecode) decoder_gate.pass();
    if (action == Action::kAllocate) lane_gate.pass();
    fault(action, width);
  }};
  // For the jobs that are submitted next.
  ClientId client = 0;
  double deadline_ms = std::numeric_limits<double>::infinity();
  std::vector<std::size_t> batch_sizes;
  std::unique_ptr<Scheduler> scheduler;
};

TEST_F(Scheduling, RunsAsManyJobsAtOnceAsThereAreLanes) {
  start(3, 10);
  std::vector<std::future<JobOutcome>> jobs(5);
  for (auto& job : jobs) job = submit(png);
  for (int i = 0; i < 3; ++i) lane_gate.await_arrival();
  while (scheduler->queue_depth() != 2) std::this_thread::yield();
  EXPECT_EQ(scheduler->busy_lanes("gpu"), 3);
  lane_gate.open();
  for (auto& job : jobs) {
    EXPECT_THAT(result(std::move(job)).stages,
                ElementsAre(Field(&StageTime::name, "queue"), Field(&StageTime::name, "decode"),
                            Field(&StageTime::name, "gray"), Field(&StageTime::name, "encode")));
  }
  EXPECT_EQ(scheduler->busy_lanes("gpu"), 0);
  EXPECT_EQ(scheduler->queue_depth(), 0);
}

TEST_F(Scheduling, RefusesPastItsCountAndAcceptsAgainAfterAReply) {
  start(1, 2);
  auto first = submit(png);
  auto second = submit(png);
  EXPECT_EQ(why_not_admitted(png), ErrorCode::kOverloaded);
  lane_gate.open();
  first.get();
  second.get();
  EXPECT_EQ(result(submit(png)).outputs.size(), 1);
}

TEST_F(Scheduling, CountsDecodedBytesAndTellsTooLargeFromBusy) {
  start(1, 100, 800'000);
  const std::string blank = encode(Image::zeros({Type::kU8, 400, 400, 1}), Format::kPng);
  auto first = submit(blank);
  EXPECT_EQ(why_not_admitted(blank), ErrorCode::kOverloaded);
  EXPECT_EQ(why_not_admitted(encode(Image::zeros({Type::kU8, 900, 900, 1}), Format::kPng)),
            ErrorCode::kInvalidArgument);
  lane_gate.open();
  first.wait();
}

TEST_F(Scheduling, BatchesWhatIsWaitingAndABadFileFailsAlone) {
  start(2, 10);
  lane_gate.open();
  std::string damaged = jpeg;
  damaged.replace(damaged.size() - 600, 300, 300, '\0');
  const std::string declined = encode_jpeg(textured({Type::kU8, 64, 48, 3}), {90, {4, 1}});
  const std::string other = encode_jpeg(textured({Type::kU8, 40, 90, 3}, 2), {});
  auto alone = submit(jpeg);
  decoder_gate.await_arrival();
  auto before = submit(jpeg);
  auto bad = submit(damaged);
  auto unusual = submit(declined);
  auto after = submit(other);
  auto last = submit(jpeg);
  decoder_gate.open();

  EXPECT_THAT(error(std::move(bad)).what(), HasSubstr("input: the JPEG file is"));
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
  lane_gate.await_arrival();
  auto waiting = submit(png, "gray", &cancelled);
  cancelled = true;
  lane_gate.open();
  EXPECT_EQ(error(std::move(waiting)).code(), ErrorCode::kCancelled);
  EXPECT_EQ(result(std::move(running)).outputs.size(), 1);
}

TEST_F(Scheduling, DropsARunningJobBetweenItsSteps) {
  std::atomic<bool> cancelled = false;
  int launches = 0;
  fault = [&](Action action, int) {
    if (action == Action::kLaunch && ++launches == 2) cancelled = true;
  };
  start(1, 10);
  open_gates();
  EXPECT_EQ(error(submit(png, "gray | sobel | mean | median", &cancelled)).code(),
            ErrorCode::kCancelled);
  EXPECT_EQ(launches, 2);
}

TEST_F(Scheduling, NeverDecodesAnExpiredJob) {
  start(1, 10);
  deadline_ms = now_ms();
  EXPECT_EQ(error(submit(jpeg)).code(), ErrorCode::kExpired);
  EXPECT_THAT(batch_sizes, ElementsAre());
  EXPECT_EQ(scheduler->admission().held_bytes(), 0);
}

TEST_F(Scheduling, ServesANewClientBeforeAnothersBacklog) {
  std::vector<int> widths;
  fault = [&](Action action, int width) {
    if (action == Action::kDecode) widths.push_back(width);
  };
  start(1, 100);
  std::vector<std::future<JobOutcome>> jobs(20);
  jobs[0] = submit(jpeg);
  decoder_gate.await_arrival();
  for (auto& job : std::span(jobs).subspan(1)) job = submit(jpeg);
  client = 2;
  const std::string late = of_width(80, Format::kJpeg);
  jobs.push_back(submit(late));
  open_gates();
  for (auto& job : jobs) result(std::move(job));
  EXPECT_EQ(widths.at(2), 80);
}

TEST_F(Scheduling, SpreadsJobsOverDevices) {
  HookedBackend second(
      [&](Action action, int) {
        if (action == Action::kAllocate) lane_gate.pass();
      },
      1);
  scheduler = std::make_unique<Scheduler>(SchedulerOptions{
      .backends = {{&backend}, {&second}}, .max_queue = 10, .max_queue_bytes = 1 << 20});
  auto one = submit(png);
  auto other = submit(png);
  open_gates();
  EXPECT_EQ(result(std::move(one)).stages.at(2).worker, "device 0 lane 0");
  EXPECT_EQ(result(std::move(other)).stages.at(2).worker, "device 1 lane 0");
  scheduler.reset();
}

TEST_F(Scheduling, AFailedAllocationOrLaunchFailsItsOwnJobOnly) {
  fault = [](Action action, int width) {
    if (width == 80 && action == Action::kAllocate) throw Error(ErrorCode::kOutOfMemory, "full");
    if (width == 81 && action == Action::kLaunch) throw Error(ErrorCode::kInternal, "launch");
    if (width == 82 && action == Action::kWait) throw std::bad_alloc();
  };
  start(3, 200);
  open_gates();
  const std::array files = {png, of_width(80), of_width(81), of_width(82)};
  std::vector<std::future<JobOutcome>> jobs(120);
  for (std::size_t i = 0; i < jobs.size(); ++i) jobs[i] = submit(files.at(i % 4));
  for (std::size_t i = 0; i < jobs.size(); i += 4) {
    EXPECT_EQ(std::get<EncodedImage>(result(std::move(jobs[i])).outputs[0].data).bytes,
              gray_of(png));
    EXPECT_EQ(error(std::move(jobs[i + 1])).code(), ErrorCode::kOutOfMemory);
    EXPECT_EQ(error(std::move(jobs[i + 2])).code(), ErrorCode::kInternal);
    EXPECT_EQ(error(std::move(jobs[i + 3])).code(), ErrorCode::kOutOfMemory);
  }
  EXPECT_EQ(scheduler->admission().held_bytes(), 0);
}

TEST_F(Scheduling, AJobThatRanOutOfMemoryBesideOthersRunsAgain) {
  int allocations = 0;
  fault = [&](Action action, int) {
    if (action == Action::kAllocate && ++allocations == 1)
      throw Error(ErrorCode::kOutOfMemory, "full");
  };
  start(2, 10);
  open_gates();
  EXPECT_EQ(std::get<EncodedImage>(result(submit(jpeg)).outputs[0].data).bytes, gray_of(jpeg));
  EXPECT_EQ(allocations, 2);
}

TEST_F(Scheduling, ADecoderThatFailsLeavesTheImageToTheCpuOnlyForLackOfMemory) {
  fault = [](Action action, int width) {
    if (action != Action::kDecode || width == 64) return;
    throw Error(width == 80 ? ErrorCode::kOutOfMemory : ErrorCode::kInternal, "decode");
  };
  start(1, 10);
  open_gates();
  EXPECT_EQ(result(submit(of_width(80, Format::kJpeg))).inputs[0].decoder, "libjpeg-turbo");
  EXPECT_EQ(error(submit(of_width(81, Format::kJpeg))).code(), ErrorCode::kInternal);
  EXPECT_EQ(result(submit(jpeg)).inputs[0].decoder, "batched");
}

TEST_F(Scheduling, APoisonedContextFailsEveryJobInFlightAndAfter) {
  int waits = 0;
  fault = [&](Action action, int) {
    if (action == Action::kWait && ++waits == 1) throw Error(ErrorCode::kDeviceLost, "poisoned");
  };
  start(1, 10);
  std::vector<std::future<JobOutcome>> jobs(5);
  for (auto& job : jobs) job = submit(png);
  open_gates();
  for (auto& job : jobs) EXPECT_EQ(error(std::move(job)).code(), ErrorCode::kDeviceLost);
  EXPECT_EQ(why_not_admitted(png), ErrorCode::kDeviceLost);
  EXPECT_EQ(waits, 1);
}

TEST_F(Scheduling, AccountsForEveryJobWhileThreadsSubmitAndCancel) {
  start(3, 16);
  open_gates();
  std::atomic<int> succeeded = 0;
  const auto submit_many = [&] {
    for (int i = 0; i < 100; ++i) {
      std::atomic<bool> cancelled = false;
      auto job = submit(i % 2 == 0 ? jpeg : png, "gray | sobel", &cancelled);
      if (i % 5 == 0) cancelled = true;
      const JobOutcome outcome = job.get();
      if (i % 5 != 0 && std::holds_alternative<JobResult>(outcome)) ++succeeded;
    }
  };
  std::vector<std::jthread> threads(8);
  for (std::jthread& thread : threads) thread = std::jthread(submit_many);
  threads.clear();
  EXPECT_EQ(succeeded, 8 * 80);
  EXPECT_EQ(scheduler->admission().held_bytes(), 0);
}

TEST_F(Scheduling, FinishesEveryAcceptedJobBeforeItStops) {
  start(2, 500);
  std::vector<std::future<JobOutcome>> jobs(300);
  for (std::size_t i = 0; i < jobs.size(); ++i) jobs[i] = submit(i % 2 == 0 ? jpeg : png);
  decoder_gate.open();
  lane_gate.open();
  scheduler.reset();
  for (auto& job : jobs) {
    ASSERT_EQ(job.wait_for(std::chrono::seconds(0)), std::future_status::ready);
    EXPECT_EQ(result(std::move(job)).outputs.size(), 1);
  }
}

}  // namespace
}  // namespace cytomill::test
