#include "client/cpp/retries.h"

#include <gmock/gmock.h>
#include <grpcpp/support/status_code_enum.h>
#include <gtest/gtest.h>

namespace cytomill::client {
namespace {

using std::chrono::milliseconds;
using std::chrono::seconds;
using ::testing::AllOf;
using ::testing::Ge;
using ::testing::Le;

constexpr Clock::time_point kStart{};

v1::Error status(grpc::StatusCode code, int retry_after_ms = 0) {
  v1::Error error;
  error.set_code(code);
  error.set_retry_after_ms(retry_after_ms);
  return error;
}

TEST(Retries, BackOffFromTheServersHintUpToALimit) {
  const ClientOptions options;
  Outage outage;
  Retries retries(options, outage, kStart);
  for (const int least_ms : {30, 60, 120, 240, 240}) {
    const auto next = retries.next_attempt(status(grpc::RESOURCE_EXHAUSTED, 30), kStart);
    EXPECT_THAT((next.value_or(kStart) - kStart) / milliseconds(1),
                AllOf(Ge(least_ms), Le(2 * least_ms)));
  }
}

TEST(Retries, LeaveWhatCannotSucceed) {
  const ClientOptions options{.timeout = seconds(1)};
  Outage outage;
  Retries retries(options, outage, kStart);
  for (const auto code : {grpc::OK, grpc::RESOURCE_EXHAUSTED, grpc::INVALID_ARGUMENT,
                          grpc::INTERNAL, grpc::UNAUTHENTICATED, grpc::UNAVAILABLE}) {
    EXPECT_FALSE(retries.next_attempt(status(code), kStart)) << code;
  }
  EXPECT_FALSE(retries.next_attempt(status(grpc::RESOURCE_EXHAUSTED, 1000), kStart));
}

TEST(Retries, WaitForAnAbsentServerOnceForAllRequests) {
  const ClientOptions options{.reconnect_time = seconds(10)};
  Outage outage;
  const auto new_request_waits_at = [&](int second) {
    const Clock::time_point now = kStart + seconds(second);
    return Retries(options, outage, now).next_attempt(status(grpc::UNAVAILABLE), now).has_value();
  };
  EXPECT_TRUE(new_request_waits_at(0));
  EXPECT_TRUE(new_request_waits_at(9));
  EXPECT_FALSE(new_request_waits_at(11));
  Retries(options, outage, kStart).next_attempt(status(grpc::OK), kStart + seconds(12));
  EXPECT_TRUE(new_request_waits_at(13));
  EXPECT_TRUE(new_request_waits_at(1000));
}

TEST(Retries, GiveUpOnARequestThatKeepsBringingTheServerDown) {
  const ClientOptions options{.reconnect_time = seconds(10)};
  Outage outage;
  Retries retries(options, outage, kStart);
  EXPECT_TRUE(retries.next_attempt(status(grpc::UNAVAILABLE), kStart));
  outage.end();
  EXPECT_FALSE(retries.next_attempt(status(grpc::UNAVAILABLE), kStart + seconds(10)));
}

}  // namespace
}  // namespace cytomill::client
