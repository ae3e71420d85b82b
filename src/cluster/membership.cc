// Holding a claim, and handing out permits on it. joining.cc has the ways into the ring and out.

#include "cluster/membership.h"

#include <spdlog/spdlog.h>

#include "base/log.h"
#include "base/random.h"
#include "base/text.h"

namespace levee::cluster {
namespace {

using messages::WritePermitPtr;

constexpr Duration kRenewEvery = std::chrono::milliseconds(500);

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

// Channel ownership depends on these node IDs and nothing else.
std::set<int> owners_in(const View& view) {
  std::set<int> node_ids;
  for (const Member& member : view.members) {
    node_ids.insert(member.node_id);
  }
  return node_ids;
}

}  // namespace

Membership::Membership(Options options, Loop& loop, Clock& clock, Metrics& metrics)
    : options_(std::move(options)),
      loop_(loop),
      clock_(clock),
      members_up_(metrics.gauge("levee_ring_members_up", "Nodes that are up, this one included.")),
      view_(std::make_shared<const View>()),
      node_id_(kNoNodeId),
      registry_(options_.find_stores, scope_),
      in_doubt_log_(registry_, clock),
      lease_(first_claim(options_), registry_, in_doubt_log_, clock),
      peers_(options_.credentials),
      permits_(clock) {}

void Membership::use_store(bool is_shared, std::optional<int> preferred_node_id) {
  is_shared_ = is_shared;
  if (!is_shared && !node_id()) {
    set_node_id(options_.named_node_id.value_or(preferred_node_id.value_or(0)));
  }

  loop_.post([=, this] {
    if (preferred_node_id) {
      preferred_node_id_ = preferred_node_id;
    }
    if (!is_shared && queue_) {
      queue_->take_when_shared();
    }
    publish();
  });
}

std::optional<int> Membership::node_id() const {
  const int node_id = node_id_;
  return node_id == kNoNodeId ? std::nullopt : std::optional(node_id);
}

void Membership::set_node_id(int node_id) {
  node_id_ = node_id;
  if (node_id != kNoNodeId) {
    set_logged_node_id(node_id);
  }
}

Task<> Membership::keep_renewing() {
  for (const std::stop_token stop = scope_.token(); !stop.stop_requested();) {
    co_await clock_.sleep(kRenewEvery, stop);

    // A command that has never written needs no claim.
    const bool needs_claim = is_shared_ && (queue_ || entries_ > 0);
    if (!needs_claim || stop.stop_requested()) {
      continue;
    }

    // Not awaited, so that a silent node delays neither another's check nor the renewal.
    for (const std::uint64_t instance : peers_.instances()) {
      if (queue_ && being_checked_.insert(instance).second) {
        scope_.spawn(loop_, check_peer(instance));
      }
    }
    if (co_await refresh() && queue_) {
      std::ignore = co_await queue_->maintain();  // It is tried again after the next refresh.
    }
  }
}

Task<> Membership::check_peer(std::uint64_t instance) {
  co_await greet({instance}, v1::GreetRequest::PURPOSE_UNSPECIFIED);
  being_checked_.erase(instance);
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

  const Time resolved_before = std::min(permits_.oldest_issued_at(), in_doubt_log_.unwritten_since());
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
  } else if (state_ == State::kOutside && queue_ && problem_ != result.error().message) {
    spdlog::error("this node is outside its ring: {}", printable(result.error().message));
  }
  problem_ = result ? std::nullopt : std::optional(result.error().message);
  publish();
  co_return result;
}

void Membership::publish() {
  const Member self{.node_id = node_id().value_or(options_.named_node_id.value_or(0)),
                    .is_this_node = true,
                    .address = lease_.own().address(),
                    .queue = lease_.own().queue()};

  View next{.queue = lease_.queue_record(),
            .holds_queue = !is_shared_ || (queue_ && queue_->is_here())};
  if (is_shared_) {
    next.members = peers_.members();
    next.absent = lapsed_members(lease_.others());
    std::erase_if(next.absent, [&](const Member& gone) { return gone.node_id == self.node_id; });
  }

  const bool is_counted_in = state_ == State::kTakingOver || state_ == State::kServing;
  if (!is_shared_ || (is_counted_in && lease_.is_held())) {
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

  std::vector<std::stop_source> outdated;
  if (owners_in(next) != owners_in(*view())) {
    outdated.push_back(std::exchange(owners_changed_, {}));
  }
  if (next.holds_queue != view()->holds_queue) {
    outdated.push_back(std::exchange(queue_moved_, {}));
  }
  next.owners_changed = owners_changed_.get_token();
  next.queue_moved = queue_moved_.get_token();
  members_up_.Set(static_cast<double>(std::ranges::count_if(next.members, &Member::is_up)));

  // The view is replaced first, so that whoever is woken finds the new owners.
  view_ = std::make_shared<const View>(std::move(next));
  std::ranges::for_each(outdated, &std::stop_source::request_stop);
  published_.notify_all();
}

Task<bool> Membership::view_changed(std::shared_ptr<const View> seen,
                                    SteadyClock::time_point deadline) {
  if (!loop_.is_current()) {
    co_return co_await run_on(loop_, view_changed(std::move(seen), deadline));
  }

  const auto left = std::chrono::ceil<Duration>(deadline - SteadyClock::now());
  if (view() == seen && left > Duration(0)) {
    co_await published_.wait_for(clock_, left);
  }
  co_return view() != seen&& left > Duration(0);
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
    co_await greet(peers_.instances(), v1::GreetRequest::PURPOSE_HAND_OVER);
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
