#include "cluster/membership.h"

#include <spdlog/spdlog.h>

#include "base/random.h"
#include "base/text.h"
#include "cluster/own_address.h"

namespace levee::cluster {
namespace {

using messages::WritePermitPtr;

constexpr Duration kRenewEvery = std::chrono::milliseconds(500);
constexpr Duration kLongestDrain = std::chrono::seconds(1);
constexpr Duration kLongestEntryBackoff = std::chrono::milliseconds(100);
constexpr int kMaxEntryTries = 20;

v1::NodeClaim first_claim(const Membership::Options& options) {
  v1::NodeClaim claim;
  claim.set_instance(random_number());
  claim.set_folder(options.folder);
  claim.set_folder_lock(options.folder_lock);
  return claim;
}

std::vector<Member> lapsed_members(const ClaimTable& claims) {
  std::map<int, Member> by_node_id;
  for (const v1::NodeClaim& claim : claims.all()) {
    if (claim.state() == v1::NodeClaim::STATE_LAPSED) {
      by_node_id[claim.node_id()] = {.node_id = claim.node_id(),
                                     .address = claim.address(),
                                     .problem = "it has stopped renewing its claim"};
    }
  }

  std::vector<Member> lapsed;
  for (auto& [node_id, member] : by_node_id) {
    if (claims.live_claim_on(node_id) == nullptr) {
      lapsed.push_back(std::move(member));
    }
  }
  return lapsed;
}

Time earliest_resolved(Time own, const ClaimTable& others) {
  Time earliest = own;
  for (const v1::NodeClaim& claim : others.all()) {
    if (claim.state() == v1::NodeClaim::STATE_HELD) {
      earliest = std::min(earliest, time_at(claim.resolved_before()));
    }
  }
  return earliest;
}

}  // namespace

Membership::Membership(Options options, Loop& loop, Clock& clock, Metrics& metrics)
    : options_(std::move(options)),
      loop_(loop),
      clock_(clock),
      views_(loop, clock, metrics),
      registry_(options_.find_stores, scope_),
      in_doubt_log_(registry_, clock),
      lease_(first_claim(options_), registry_, in_doubt_log_, clock),
      node_id_(options_.named_node_id, options_.folder, lease_),
      peers_(options_.credentials),
      greeter_(lease_, node_id_, peers_, clock, scope_, [this] { publish(); }),
      permits_(clock) {}

void Membership::use_store(bool is_shared, std::optional<int> preferred_node_id) {
  is_shared_ = is_shared;
  if (!is_shared && !node_id()) {
    node_id_.set(options_.named_node_id.value_or(preferred_node_id.value_or(0)));
  }

  loop_.post([=, this] {
    if (preferred_node_id) {
      node_id_.prefer(*preferred_node_id);
    }
    if (!is_shared && queue_) {
      queue_->take_when_shared();
    }
    publish();
  });
}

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

Task<> Membership::keep_renewing() {
  for (const std::stop_token stop = scope_.token(); !stop.stop_requested();) {
    co_await clock_.sleep(kRenewEvery, stop);

    // A command that has never written needs no claim.
    const bool needs_claim = is_shared_ && (queue_ || entries_ > 0);
    if (!needs_claim || stop.stop_requested()) {
      continue;
    }

    if (queue_) {
      greeter_.start_health_checks();
    }
    if (co_await refresh() && queue_) {
      std::ignore = co_await queue_->maintain();  // It is tried again after the next refresh.
    }
  }
}

Task<Result<>> Membership::refresh() {
  if (!loop_.is_current()) {
    co_return co_await run_on(loop_, refresh());
  }
  co_return co_await refreshes_.get("", Duration(0), [this] { return run_refresh(); });
}

Task<Result<>> Membership::run_refresh() {
  if (state_ == State::kStarting) {
    co_return fail(Code::kUnavailable, "this node is still starting");
  }

  const Time resolved_before =
      std::min(permits_.oldest_issued_at(), in_doubt_log_.unwritten_since());
  lease_.own().set_resolved_before(microseconds_of(resolved_before));

  Result<> result;
  if (state_ >= State::kReleasing) {
    result = co_await (lease_.is_held() ? lease_.release() : lease_.read());
  } else if (lease_.is_held()) {
    result = co_await lease_.renew();
  }
  if (result && !lease_.is_held() && state_ < State::kDraining) {
    result = co_await enter();
  }

  if (result) {
    peers_.set(lease_.others().all());
    resolved_before_ = earliest_resolved(resolved_before, lease_.others());
  } else if (state_ == State::kOutside && queue_ && problem_ != result.error().message) {
    spdlog::error("this node is outside its ring: {}", printable(result.error().message));
  }
  problem_ = result ? std::nullopt : std::optional(result.error().message);
  publish();
  co_return result;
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

    const std::optional<int> chosen =
        LEVEE_CO_TRY(co_await node_id_.choose(has_collided, scope_.token()));
    if (!chosen ||
        !LEVEE_CO_TRY(co_await greeter_.reach_members(/*is_server=*/queue_.has_value()))) {
      continue;
    }

    LEVEE_CO_TRY(co_await lease_.acquire(*chosen));
    if (lease_.is_held() && queue_ && queue_->find_duplicate()) {
      LEVEE_CO_TRY(co_await lease_.release());
    }
    if (lease_.is_held() && state_ == State::kOutside) {
      node_id_.set(*chosen);
      peers_.set(lease_.others().all());
      state_ = State::kTakingOver;
      scope_.spawn(loop_, take_over(++entries_));
      co_return Result<>();
    }

    has_collided = true;
    co_await clock_.sleep(Duration(random_number() % kLongestEntryBackoff.count()));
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
                   describe_holder(*duplicate));
  }
  co_return Result<>();
}

Task<> Membership::take_over(std::int64_t entry) {
  co_await greeter_.wait_for_handover();

  if (entry == entries_ && state_ == State::kTakingOver && !scope_.token().stop_requested()) {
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
    co_await greeter_.announce_change();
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
    co_await greeter_.announce_change();
  }
  state_ = State::kLeft;
  publish();
}

Task<Result<v1::GreetResponse>> Membership::answer(v1::GreetRequest request) {
  if (!loop_.is_current()) {
    co_return co_await run_on(loop_, answer(std::move(request)));
  }

  v1::GreetResponse response;
  *response.mutable_node() = greeter_.identity();

  if (request.purpose() == v1::GreetRequest::PURPOSE_CALL_BACK) {
    if (const auto problem = LEVEE_CO_TRY(co_await greeter_.call_back(request.node()))) {
      response.set_problem(*problem);
    }
  } else if (request.purpose() == v1::GreetRequest::PURPOSE_HAND_OVER && is_shared_) {
    const bool is_done =
        co_await refresh() && co_await permits_.drain(SteadyClock::now() + kLongestDrain);
    if (!is_done) {
      response.set_problem("it still has writes under way");
    }
  }
  co_return response;
}

void Membership::publish() {
  const Member self{.node_id = node_id().value_or(options_.named_node_id.value_or(0)),
                    .is_this_node = true,
                    .address = lease_.own().address(),
                    .queue = lease_.own().queue()};

  View next{.resolved_before = resolved_before_,
            .queue = lease_.queue_record(),
            .holds_queue = !is_shared_ || (queue_ && queue_->is_here())};
  if (is_shared_) {
    next.members = peers_.members();
    next.absent = lapsed_members(lease_.others());
    std::erase_if(next.absent, [&](const Member& gone) { return gone.node_id == self.node_id; });
  }

  const bool has_entered = state_ == State::kTakingOver || state_ == State::kServing;
  if (!is_shared_ || (has_entered && lease_.is_held())) {
    next.members.insert(next.members.begin(), self);
  } else {
    next.absent.emplace_back(self).problem = printable(problem_.value_or("it holds no claim"));
  }

  permits_.withdraw();
  if (is_shared_ && state_ == State::kServing && lease_.is_held()) {
    next.permit = permits_.issue({.node_id = self.node_id,
                                  .term = lease_.term() + peers_.joins(),
                                  .issued_at = clock_.now(),
                                  .valid_until = lease_.valid_until()});
  }
  views_.publish(std::move(next));
}

WritePermitPtr Membership::ready_permit_for(std::string_view channel) const {
  const std::shared_ptr<const View> seen = view();
  WritePermitPtr permit = seen->permit.lock();
  const bool is_good = permit && SteadyClock::now() < permit->valid_until && seen->owns(channel);
  return is_good ? permit : nullptr;
}

Task<Result<WritePermitPtr>> Membership::permit_for(std::string_view channel) {
  const SteadyClock::time_point deadline = SteadyClock::now() + 2 * kFailover;

  while (SteadyClock::now() < deadline) {
    if (WritePermitPtr permit = ready_permit_for(channel)) {
      co_return permit;
    }
    if (state_ == State::kLeft || (state_ == State::kServing && lease_.is_held())) {
      co_return nullptr;
    }

    if (lease_.is_held() || state_ == State::kStarting || state_ >= State::kDraining) {
      co_await view_changed(view(), deadline);
    } else if (const Result<> entered = co_await refresh(); !entered) {
      co_return fail(Code::kUnavailable, "{}", entered.error().message);
    }
  }
  co_return fail(Code::kUnavailable, "this node is still joining its ring");
}

Task<Result<WritePermitPtr>> Membership::acquire(std::string_view channel) {
  WritePermitPtr permit = ready_permit_for(channel);
  if (!permit) {
    permit = LEVEE_CO_TRY(co_await run_on(loop_, permit_for(channel)));
  }
  if (!permit) {
    co_return fail(Code::kUnavailable, "channel {} has passed to another node", quote(channel));
  }
  co_return permit;
}

std::optional<std::int64_t> Membership::current_term(std::string_view channel) const {
  const WritePermitPtr permit = ready_permit_for(channel);
  return permit ? std::optional(permit->term) : std::nullopt;
}

Task<Result<bool>> Membership::has_owned_since(const messages::WritePermit& permit,
                                               std::string_view channel) {
  if (SteadyClock::now() < permit.valid_until || !is_shared_) {
    co_return true;
  }
  const WritePermitPtr current = LEVEE_CO_TRY(co_await run_on(loop_, permit_for(channel)));
  co_return current && current->term == permit.term;
}

void Membership::abandon(WritePermitPtr permit) {
  in_doubt_log_.add(permit->node_id, permit->issued_at, clock_.now());
}

Task<Result<>> Membership::offer_queue() {
  return run_on(loop_, queue_->offer());
}

Task<Result<>> Membership::take_queue() {
  if (!loop_.is_current()) {
    co_return co_await run_on(loop_, take_queue());
  }

  if (is_shared_) {
    LEVEE_CO_TRY(co_await refresh());
    if (lease_.queue_record().is_shared() && !queue_->is_here()) {
      co_return fail(Code::kFailedPrecondition,
                     "the ring's queue is in FoundationDB: start this node with the same --queue");
    }
    LEVEE_CO_TRY(co_await queue_->take());
    co_await greeter_.announce_change();
  }
  co_return Result<>();
}

Task<> Membership::report_failure(std::shared_ptr<client::GrpcClient> member, Error error) {
  if (!loop_.is_current()) {
    co_return co_await run_on(loop_, report_failure(std::move(member), std::move(error)));
  }
  peers_.report_failure(*member, error);
  publish();
}

}  // namespace levee::cluster
