#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <chrono>
#include <cmath>
#include <mutex>
#include <thread>

#include "loadtest/generator.h"

namespace cytomill::loadtest {
namespace {

using ::testing::ElementsAre;
using ::testing::Pair;

v1::ProcessResponse reply(const std::string& pixels, double value = 1) {
  v1::ProcessResponse response;
  response.add_images()->set_data(pixels);
  (*response.mutable_values())["edges.high"] = value;
  return response;
}

TEST(Recorder, ComparesRepliesToTheSameInputEvenDuringTheWarmUp) {
  Recorder recorder(2, 100, 200);
  recorder.record({0, 0, 1}, reply("a"));
  recorder.record({0, 0, 1}, reply("changed"));
  recorder.record({1, 100, 101}, reply("b"));
  v1::ProcessResponse slower = reply("a");
  slower.add_stages()->set_ms(9);
  recorder.record({0, 100, 101}, slower);
  recorder.record({1, 100, 101}, reply("b", 2));
  const Measurements measured = recorder.finish();
  EXPECT_EQ(measured.mismatches, 2);
  EXPECT_EQ(measured.latencies_ms.size(), 3);
}

TEST(Recorder, TakesAnEmptyValueToMatchOnlyAnother) {
  Recorder recorder(1, 0, 200);
  for (const double value : {std::nan(""), std::nan(""), 0.0})
    recorder.record({0, 0, 1}, reply("a", value));
  EXPECT_EQ(recorder.finish().mismatches, 1);
}

TEST(Recorder, GivesPercentilesAndCountsOnlySuccessesAsThroughput) {
  Recorder recorder(1, 0, 1000);
  for (int ms = 200; ms > 0; --ms) recorder.record({0, 0, 10.0 * ms}, reply("a"));
  v1::ProcessResponse busy;
  busy.mutable_error()->set_code(8);
  recorder.record({0, 0, 1}, busy);
  const Measurements measured = recorder.finish();
  EXPECT_EQ(measured.percentile_ms(50), 1000);
  EXPECT_EQ(measured.percentile_ms(99), 1980);
  EXPECT_EQ(measured.percentile_ms(100), 2000);
  EXPECT_EQ(measured.requests_per_second(), 100);
  EXPECT_THAT(measured.errors, ElementsAre(Pair("RESOURCE_EXHAUSTED", 1)));
}

TEST(Generator, CountsLatencyFromThePlannedTime) {
  // The first send stalls past the whole timetable, so every request is late by at least 100 ms.
  std::vector<std::size_t> inputs;
  std::mutex one_at_a_time;
  const Measurements measured =
      generate({.rate = 50, .warmup_seconds = 0, .seconds = 0.09}, 3,
               [&](std::size_t input, const auto& done) {
                 const std::scoped_lock lock(one_at_a_time);
                 if (inputs.empty()) std::this_thread::sleep_for(std::chrono::milliseconds(180));
                 inputs.push_back(input);
                 done(reply("a"));
               });
  EXPECT_THAT(inputs, ::testing::UnorderedElementsAre(0, 1, 2, 0, 1));
  EXPECT_GE(measured.percentile_ms(0), 100);
}

}  // namespace
}  // namespace cytomill::loadtest
