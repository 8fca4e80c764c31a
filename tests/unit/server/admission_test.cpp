// Who gets into the server, and whose turn it is.

#include "server/scheduling/admission.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <limits>

#include "core/base/error.h"
#include "server/scheduling/deadline_shedder.h"
#include "server/scheduling/fair_queue.h"

namespace cytomill {
namespace {

using ::testing::ElementsAre;
using ::testing::Property;
using ::testing::Throws;

constexpr double kNoDeadline = std::numeric_limits<double>::infinity();

auto fails_with(ErrorCode code) {
  return Throws<Error>(Property(&Error::code, code));
}

TEST(Admission, LetsARequestGrowOnlyIntoWhatIsFree) {
  Admission admission(10, 100);
  Admission::Ticket first = admission.admit(1, 30);
  const Admission::Ticket second = admission.admit(2, 30);
  first.grow_to(70);
  EXPECT_THAT([&] { first.grow_to(71); }, fails_with(ErrorCode::kOverloaded));
  EXPECT_THAT([&] { first.grow_to(101); }, fails_with(ErrorCode::kInvalidArgument));
  EXPECT_EQ(admission.held_bytes(), 100);
  first = {};
  EXPECT_EQ(admission.held_bytes(), 30);
}

TEST(Admission, KeepsAnEighthForTheRequestsThatAreInside) {
  Admission admission(10, 80);
  EXPECT_EQ(admission.admit(1, 80).bytes(), 80);
  Admission::Ticket inside = admission.admit(1, 60);
  const Admission::Ticket last = admission.admit(2, 10);
  EXPECT_THAT([&] { admission.admit(3, 1); }, fails_with(ErrorCode::kOverloaded));
  inside.grow_to(70);
}

TEST(Admission, CountsAnUnreadRepliesBytesButNotItsPlace) {
  Admission admission(1, 100);
  Admission::Ticket unread = admission.admit(1, 10);
  unread.hold_reply(68);
  EXPECT_THAT([&] { admission.admit(2, 21); }, fails_with(ErrorCode::kOverloaded));
  EXPECT_EQ(admission.admit(2, 20).bytes(), 20);
}

TEST(Admission, TakesNoMoreFromAClientThatLeavesItsRepliesUnread) {
  Admission admission(10, 100);
  Admission::Ticket unread = admission.admit(1, 30);
  EXPECT_EQ(admission.admit(1, 1).bytes(), 1);
  unread.hold_reply(26);
  EXPECT_THAT([&] { admission.admit(1, 1); }, fails_with(ErrorCode::kOverloaded));
  EXPECT_EQ(admission.admit(2, 50).bytes(), 50);
  unread = {};
  EXPECT_EQ(admission.admit(1, 1).bytes(), 1);
}

TEST(Admission, GivesOneClientHalfOfWhatTheOthersLeave) {
  Admission admission(16, 1000);
  std::vector<Admission::Ticket> tickets;
  const auto take_share = [&](ClientId client, std::uint64_t bytes) {
    int taken = 0;
    for (; admission.is_within_share(client); ++taken)
      tickets.push_back(admission.admit(client, bytes));
    return taken;
  };
  EXPECT_EQ(take_share(1, 1), 8);
  EXPECT_EQ(take_share(2, 1), 4);
  tickets.clear();
  EXPECT_EQ(take_share(1, 100), 5);
}

TEST(FairQueue, LetsClientsTakeTurnsAndKeepsEachOnesOrder) {
  FairQueue<int> queue;
  for (const int item : {11, 12, 13, 14, 21, 31, 32}) queue.push(item / 10, item);
  EXPECT_THAT(queue.pop([](std::size_t waiting) { return waiting; }),
              ElementsAre(11, 21, 31, 12, 32, 13, 14));
}

// At 100 ms, client 1 has 10 requests waiting for one lane that finishes one every 10 ms.
void fill(DeadlineShedder& shedder) {
  for (int i = 0; i < 20; ++i) shedder.enter(1, 0, kNoDeadline);
  for (int ms = 10; ms <= 100; ms += 10) shedder.leave(1, ms, true);
}

TEST(DeadlineShedder, RefusesARequestThatWouldExpireWhileItWaits) {
  DeadlineShedder shedder(1);
  fill(shedder);
  EXPECT_THAT([&] { shedder.enter(1, 100, 240); }, fails_with(ErrorCode::kOverloaded));
  shedder.enter(1, 100, 260);
  EXPECT_EQ(shedder.size(), 11);
}

TEST(DeadlineShedder, DoesNotHoldOneClientsQueueAgainstAnother) {
  DeadlineShedder shedder(1);
  fill(shedder);
  shedder.enter(2, 100, 130);
  EXPECT_EQ(shedder.size(), 11);
}

TEST(DeadlineShedder, ForgetsItsPaceOnceALaneIsIdle) {
  DeadlineShedder shedder(1);
  fill(shedder);
  while (shedder.size() > 0) shedder.leave(1, 100, false);
  for (int i = 0; i < 20; ++i) shedder.enter(1, 100, 101);
  EXPECT_EQ(shedder.size(), 20);
}

}  // namespace
}  // namespace cytomill
