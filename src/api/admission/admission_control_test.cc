#include "api/admission/admission_control.h"

#include <list>

#include "activity/tracker.h"
#include "base/testing/manual_clock.h"
#include "base/testing/support.h"
#include "levee/v1/chat.pb.h"
#include "levee/v1/jobs.pb.h"
#include "levee/v1/messages.pb.h"
#include "levee/v1/shards.pb.h"

namespace levee::api {
namespace {

class Admission : public ::testing::Test {
 protected:
  static constexpr std::size_t kLongPolls = 8;
  static constexpr std::size_t kBudgetBytes = 1 << 20;
  static constexpr std::size_t kCallBytes = 4 << 10;

  Admission() {
    dispatcher_.add(*this, &Admission::ignore<v1::CallPeerRequest>);
    dispatcher_.add(*this, &Admission::ignore<v1::LeaseJobsRequest>);
    dispatcher_.add(*this, &Admission::ignore<v1::ListChangesRequest>);
    dispatcher_.add(*this, &Admission::ignore<v1::ListUserChannelsRequest>);
  }

  static v1::CallPeerRequest call_from(const std::string& caller) {
    v1::CallPeerRequest request;
    request.set_caller(caller);
    return request;
  }

  static v1::LeaseJobsRequest lease(std::int64_t wait_ms) {
    v1::LeaseJobsRequest request;
    request.set_wait_ms(wait_ms);
    return request;
  }

  static v1::ListChangesRequest follow(const std::string& channel) {
    v1::ListChangesRequest request;
    request.set_channel_id(channel);
    request.set_wait_ms(1000);
    return request;
  }

  static v1::ListUserChannelsRequest sidebar(const std::string& user, const std::string& account) {
    v1::ListUserChannelsRequest request;
    request.set_user(user);
    request.set_account(account);
    return request;
  }

  // Repeats the request until it is refused or may not wait, and returns how many are now held.
  std::size_t flood(const wire::Proto& request) {
    return block_on(loops_.at(0), flood_on_loop(admission_, request, {}));
  }

  // The same for an end user of one account, on a server with room for 400 long polls.
  std::size_t flood_as(const std::string& user, const wire::Proto& request) {
    const Principal principal{.account = "acme", .user = user};
    return block_on(loops_.at(0), flood_on_loop(roomy_admission_, request, principal));
  }

  void release_all() { held_.clear(); }

 private:
  Task<std::size_t> flood_on_loop(AdmissionControl& admission, const wire::Proto& request,
                                  Principal principal) {
    for (std::size_t count = 0;; ++count) {
      auto permit = admission.admit(*dispatcher_.operation_for(request), request, {}, principal);
      if (permit && permit->must_not_wait) {
        co_return count;
      }
      if (!permit) {
        EXPECT_EQ(permit.error().code, Code::kResourceExhausted);
        co_return count;
      }
      held_.push_back(std::move(*permit));
    }
  }

  template <class Request>
  Task<Result<Reply>> ignore(const Request& /*request*/, const Call& /*call*/) {
    co_return nullptr;
  }

  ManualClock clock_;
  Metrics metrics_;
  Loops loops_{1};
  activity::Tracker tracker_{loops_, clock_, metrics_};
  Dispatcher dispatcher_{clock_, metrics_, tracker_};
  AdmissionControl admission_{
      {.connections = 16, .long_polls = kLongPolls, .request_bytes = kBudgetBytes},
      dispatcher_,
      clock_,
      metrics_};
  AdmissionControl roomy_admission_{
      {.connections = 16, .long_polls = 400, .request_bytes = kBudgetBytes},
      dispatcher_,
      clock_,
      metrics_};
  std::list<AdmissionControl::Permit> held_;
};

TEST_F(Admission, EachServerHasABoundedQuotaOfItsOwn) {
  EXPECT_EQ(flood(call_from("first:1")), kBudgetBytes / 2 / kCallBytes);
  EXPECT_EQ(flood(call_from("second:1")), kBudgetBytes / 4 / kCallBytes);
}

TEST_F(Admission, ServersTakeNothingFromClients) {
  flood(call_from("first:1"));

  EXPECT_EQ(flood(lease(/*wait_ms=*/1000)), kLongPolls / 2);
  EXPECT_GE(flood(lease(/*wait_ms=*/0)), kBudgetBytes / 2 / kCallBytes - 1);
}

TEST_F(Admission, ClientsTakeNothingFromServers) {
  flood(lease(/*wait_ms=*/1000));
  flood(lease(/*wait_ms=*/0));

  EXPECT_EQ(flood(call_from("first:1")), kBudgetBytes / 2 / kCallBytes);
}

TEST_F(Admission, AnAccountsChannelsShareOneQuota) {
  EXPECT_EQ(flood(follow("acme/a")), kLongPolls / 2);
  EXPECT_EQ(flood(follow("acme/b")), 0);
  EXPECT_GT(flood(follow("globex/a")), 0);
}

TEST_F(Admission, ASidebarCountsAgainstItsAccount) {
  EXPECT_EQ(flood(sidebar("ann", "acme")), kBudgetBytes / 2 / kCallBytes);
  EXPECT_EQ(flood(sidebar("bob", "acme")), 0);
}

TEST_F(Admission, ASidebarWithoutAnAccountCountsAgainstItsUser) {
  EXPECT_EQ(flood(sidebar("ann", "")), kBudgetBytes / 2 / kCallBytes);
  EXPECT_EQ(flood(sidebar("ann", "default")), 0);
  EXPECT_EQ(flood(sidebar("bob", "")), kBudgetBytes / 4 / kCallBytes);
}

TEST_F(Admission, FollowersOfManyChannelsLeaveRoomForWorkers) {
  std::size_t followers = 0;
  for (std::size_t channel = 0; channel < 2 * kLongPolls; ++channel) {
    followers += flood(follow(std::to_string(channel)));
  }

  EXPECT_EQ(followers, kLongPolls / 4 * 3);
  EXPECT_GT(flood(lease(/*wait_ms=*/1000)), 0);
}

TEST_F(Admission, AnEndUserGetsATwentiethOfTheLongPolls) {
  EXPECT_EQ(flood_as("ann", follow("acme/a")), 20);
  EXPECT_EQ(flood_as("ann", follow("acme/b")), 0);
  EXPECT_EQ(flood_as("bob", follow("acme/a")), 20);

  release_all();
  EXPECT_EQ(flood_as("ann", follow("acme/b")), 20);
}

TEST_F(Admission, WorkersOfManyAccountsLeaveRoomForThoseOfPools) {
  std::size_t workers = 0;
  for (std::size_t account = 0; account < 2 * kLongPolls; ++account) {
    v1::LeaseJobsRequest request = lease(/*wait_ms=*/1000);
    request.set_account(std::to_string(account));
    workers += flood(request);
  }

  EXPECT_EQ(workers, kLongPolls / 4 * 3);
  EXPECT_GT(flood(lease(/*wait_ms=*/1000)), 0);
}

TEST_F(Admission, WorkersLeaveRoomForFollowers) {
  flood(lease(/*wait_ms=*/1000));
  EXPECT_GT(flood(follow("general")), 0);
}

}  // namespace
}  // namespace levee::api
