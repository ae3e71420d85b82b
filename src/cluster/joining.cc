// The part of Membership that enters the ring and leaves it, and answers others that do.

#include <spdlog/spdlog.h>

#include "base/random.h"
#include "base/text.h"
#include "cluster/membership.h"
#include "cluster/own_address.h"

namespace levee::cluster {
namespace {

using Greeting = v1::GreetRequest;

constexpr Duration kAskAgainAfter = std::chrono::milliseconds(100);
constexpr Duration kLongestDrain = std::chrono::seconds(1);
constexpr int kMaxEntryTries = 20;

std::string describe(const v1::NodeClaim& claim) {
  if (claim.address().empty()) {
    return fmt::format("a command in {}", printable(claim.folder()));
  }
  return fmt::format("the node at {} (in {})", printable(claim.address()),
                     printable(claim.folder()));
}

}  // namespace

Result<> Membership::join(const Address& own, OwnQueue queue) {
  const Result<> started = block_on(loop_, start(own, std::move(queue)));
  scope_.spawn(loop_, keep_renewing());

  // Any other reason why it can't join may be temporary, and has been logged.
  return started || started.error().code != Code::kFailedPrecondition ? Result<>() : started;
}

Task<Result<>> Membership::start(Address own, OwnQueue queue) {
  listening_at_ = own;
  if (!is_wildcard(own.host)) {
    lease_.own().set_address(own.to_string());
  }
  lease_.own().set_queue(queue.id);
  queue_.emplace(std::move(queue), lease_, registry_, [this] { return refresh(); }, clock_);
  state_ = State::kOutside;

  if (!is_shared_) {
    queue_->take_when_shared();
    publish();
    co_return Result<>();
  }

  LEVEE_CO_TRY(co_await refresh());
  const SteadyClock::time_point deadline = SteadyClock::now() + kFailover;
  while (state_ == State::kTakingOver && co_await view_changed(view(), deadline)) {
  }
  co_return co_await queue_->maintain();
}

void Membership::join_when_needed() {
  loop_.post([this] { state_ = State::kOutside; });
  scope_.spawn(loop_, keep_renewing());
}

Task<Result<>> Membership::enter() {
  state_ = State::kOutside;
  publish();

  if (listening_at_ && lease_.own().address().empty()) {
    lease_.own().set_address(LEVEE_CO_TRY(co_await find_own_address(
        peers_, lease_.own().instance(), options_.listed_peers, options_.database_address(),
        listening_at_->port, scope_.token())));
  }

  // Nodes that start together would go on choosing the same ID.
  bool has_collided = false;
  for (int tries = 0; tries < kMaxEntryTries && state_ == State::kOutside; ++tries) {
    LEVEE_CO_TRY(co_await lease_.read());
    peers_.set(lease_.others().all());
    LEVEE_CO_TRY(co_await check_for_duplicate_queue());

    const std::optional<int> chosen = LEVEE_CO_TRY(co_await choose_node_id(has_collided));
    if (!chosen || !LEVEE_CO_TRY(co_await reach_members())) {
      continue;
    }

    LEVEE_CO_TRY(co_await lease_.acquire(*chosen));
    if (lease_.is_held() && queue_ && queue_->find_duplicate()) {
      LEVEE_CO_TRY(co_await lease_.release());
    }
    if (lease_.is_held() && state_ == State::kOutside) {
      set_node_id(*chosen);
      peers_.set(lease_.others().all());
      state_ = State::kTakingOver;
      scope_.spawn(loop_, take_over(++entries_));
      co_return Result<>();
    }

    has_collided = true;
    co_await clock_.sleep(Duration(random_number() % kAskAgainAfter.count()));
  }
  co_return fail(Code::kUnavailable, "this node couldn't claim a node ID");
}

// Two nodes with copies of one job queue would each treat their own copy as the ring's.
Task<Result<>> Membership::check_for_duplicate_queue() {
  const std::optional<v1::NodeClaim> duplicate = queue_ ? queue_->find_duplicate() : std::nullopt;
  if (duplicate && LEVEE_CO_TRY(co_await lease_.is_renewed(*duplicate, scope_.token()))) {
    co_return fail(Code::kFailedPrecondition,
                   "--data is a copy of the folder of {}, with the same job queue: give this node "
                   "an empty one",
                   describe(*duplicate));
  }
  co_return Result<>();
}

// Gives nothing if it has waited for a claim to end, so that the claims must be looked at again.
Task<Result<std::optional<int>>> Membership::choose_node_id(bool at_random) {
  const ClaimTable& others = lease_.others();

  if (const std::optional<int> last = node_id(); last && others.live_claim_on(*last) != nullptr) {
    set_node_id(kNoNodeId);
  }

  if (const std::optional<int> named = options_.named_node_id) {
    if (others.live_claim_on(*named) == nullptr) {
      co_return named;
    }

    const v1::NodeClaim holder = *others.live_claim_on(*named);
    if (LEVEE_CO_TRY(co_await lease_.is_renewed(holder, scope_.token()))) {
      co_return fail(Code::kFailedPrecondition,
                     "node ID {} is already in use by {}: give each its own --node-id, or none",
                     *named, describe(holder));
    }
    co_return std::nullopt;
  }

  for (const std::optional<int> wanted :
       {node_id(), others.last_node_id_of(options_.folder), preferred_node_id_}) {
    if (wanted && !at_random && others.live_claim_on(*wanted) == nullptr) {
      co_return wanted;
    }
  }

  const std::vector<int> free = others.free_node_ids();
  if (free.empty()) {
    co_return fail(Code::kUnavailable, "every node ID is in use");
  }
  co_return free[at_random ? random_number() % free.size() : 0];
}

// A member that the others can't reach would take channels from them and serve none, so a node
// stays outside until calls go both ways. Gives false if it has waited for a member's claim to end.
Task<Result<bool>> Membership::reach_members() {
  const std::vector<std::uint64_t> instances = peers_.instances();

  const Failure is_served = fail(Code::kUnavailable, "give --server instead of --data");
  const std::vector<Result<>> answers = queue_
                                            ? co_await greet(instances, Greeting::PURPOSE_CALL_BACK)
                                            : std::vector<Result<>>(instances.size(), is_served);

  const auto failure = std::ranges::find(answers, false, &Result<>::has_value);
  if (failure == answers.end()) {
    co_return true;
  }

  const v1::NodeClaim member = *lease_.others().find(instances[failure - answers.begin()]);
  if (!LEVEE_CO_TRY(co_await lease_.is_renewed(member, scope_.token()))) {
    co_return false;
  }

  const Code code = failure->error().code;
  const bool refuses = code == Code::kUnauthenticated || code == Code::kPermissionDenied;
  co_return fail(Code::kUnavailable, "{} uses the same keyspace{}: {}", describe(member),
                 refuses ? ", and refuses this node, which needs the same admin token" : "",
                 failure->error().message);
}

// Each member writes to this node's channels until it has read the new claim. It confirms when it
// has stopped. If it doesn't, its permits have expired one lease later.
Task<> Membership::take_over(std::int64_t entry) {
  const SteadyClock::time_point deadline = SteadyClock::now() + kLease;
  const std::stop_token stop = scope_.token();

  std::vector<std::uint64_t> waited_for = peers_.instances();
  while (!waited_for.empty() && SteadyClock::now() < deadline && !stop.stop_requested()) {
    const std::vector<Result<>> answers = co_await greet(waited_for, Greeting::PURPOSE_HAND_OVER);

    std::vector<std::uint64_t> still_writing;
    for (std::size_t index = 0; index < answers.size(); ++index) {
      if (!answers[index]) {
        still_writing.push_back(waited_for[index]);
      }
    }
    waited_for = std::move(still_writing);
    if (!waited_for.empty()) {
      co_await clock_.sleep(kAskAgainAfter, stop);
    }
  }

  if (entry == entries_ && state_ == State::kTakingOver && !stop.stop_requested()) {
    spdlog::info("this is node {} of its ring", lease_.own().node_id());
    state_ = State::kServing;
    publish();
  }
}

void Membership::hand_over() {
  if (is_shared_ && view()->members.size() > 1) {
    block_on(loop_, leave());
  }
}

void Membership::stop() {
  if (is_shared_) {
    block_on(loop_, leave());
    if (queue_ && entries_ > 0) {
      block_on(loop_, withdraw_queue());
    }
  }
  scope_.stop();
}

// After a failure the queue stays the ring's.
Task<> Membership::withdraw_queue() {
  if ((co_await queue_->withdraw_if_unused()).value_or(false)) {
    co_await greet(peers_.instances(), Greeting::PURPOSE_HAND_OVER);
  }
}

Task<> Membership::leave() {
  if (state_ == State::kLeft) {
    co_return;
  }
  state_ = State::kDraining;
  publish();

  if (!co_await permits_.drain(std::min(lease_.valid_until(), SteadyClock::now() + kLease))) {
    in_doubt_log_.add(lease_.own().node_id(), permits_.oldest_issued_at(), clock_.now());
  }

  // The writes that are waiting here fail only once the others know where to send them instead.
  state_ = State::kReleasing;
  if (lease_.is_held() && co_await refresh()) {
    co_await greet(peers_.instances(), Greeting::PURPOSE_HAND_OVER);
  }
  state_ = State::kLeft;
  publish();
}

Task<std::vector<Result<>>> Membership::greet(std::vector<std::uint64_t> instances,
                                              Greeting::Purpose purpose) {
  Greeting request;
  *request.mutable_node() = identity();
  request.set_purpose(purpose);

  std::vector<Task<Result<>>> greetings;
  greetings.reserve(instances.size());
  for (const std::uint64_t instance : instances) {
    greetings.push_back(peers_.greet(instance, request, scope_.token()));
  }

  std::vector<Result<>> answers = co_await run_all(std::move(greetings));
  publish();
  co_return answers;
}

Task<Result<v1::GreetResponse>> Membership::answer(Greeting request) {
  if (!loop_.is_current()) {
    co_return co_await run_on(loop_, answer(std::move(request)));
  }

  v1::GreetResponse response;
  *response.mutable_node() = identity();

  if (request.purpose() == Greeting::PURPOSE_CALL_BACK) {
    const Address address = LEVEE_CO_TRY(Address::parse("address", request.node().address()));
    const Result<std::uint64_t> found = co_await peers_.instance_at(address, scope_.token());
    if (!found || *found != request.node().instance()) {
      response.set_problem(fmt::format(
          "it can't call this node back at {}, so give --grpc an address that it can reach: {}",
          address.to_string(), found ? "another server answers there" : found.error().message));
    }
  } else if (request.purpose() == Greeting::PURPOSE_HAND_OVER && is_shared_) {
    const bool is_done =
        co_await refresh() && co_await permits_.drain(SteadyClock::now() + kLongestDrain);
    if (!is_done) {
      response.set_problem("it still has writes under way");
    }
  }
  co_return response;
}

v1::NodeIdentity Membership::identity() {
  v1::NodeIdentity self;
  self.set_node_id(node_id().value_or(0));
  self.set_instance(lease_.own().instance());
  self.set_address(lease_.own().address());
  return self;
}

}  // namespace levee::cluster
