#include "queue/routing/peer_calls.h"

#include <cmath>

#include "base/either_stop.h"
#include "base/text.h"

namespace levee::queue {
namespace {

// A server whose commit loop is held up for longer says that it has no work, and says so at once
// until the loop goes on. So it delays the leases from other servers only once.
constexpr Duration kPeerLevelTimeout = LevelCall::kTimeout / 2;

constexpr std::size_t kMaxLevelQueries = 100'000;

Result<> check_sorted(const LeaseRequest& request) {
  LEVEE_TRY(check(request));
  if (std::ranges::adjacent_find(request.functions, std::greater_equal()) !=
      request.functions.end()) {
    return invalid("functions must be sorted and distinct");
  }
  return {};
}

Result<> check_call(const PingCall& /*call*/) {
  return {};
}

Result<> check_call(const AddAccountsCall& call) {
  LEVEE_TRY(check_range("the number of accounts", std::ssize(call.accounts), 1, kMaxBatch));
  for (const std::string& account : call.accounts) {
    LEVEE_TRY(check_name("account", account));
  }
  return {};
}

Result<> check_call(const EnqueueCall& call) {
  return check_batch(call.jobs);
}

Result<> check_call(const ReportCall& call) {
  return check_batch(call.reports);
}

Result<> check_call(const LevelCall& call) {
  return check_sorted(
      {.functions = call.group.functions, .wait = call.wait, .pool = call.group.pool});
}

Result<> check_call(const LeaseCall& call) {
  if (!std::isfinite(call.peer_levels.least_ranked_level.value_or(0)) ||
      !std::isfinite(call.peer_levels.highest_level.value_or(0))) {
    return invalid("a level must be finite");
  }
  if (call.earlier_bytes > 2 * kMaxReplyBytes) {
    return invalid("earlier_bytes must be at most {}, got {}", 2 * kMaxReplyBytes,
                   call.earlier_bytes);
  }
  return check_sorted(call.request);
}

class CallAnswerer {
 public:
  CallAnswerer(CommitLoop& tier, BatchRouter& batch_router, std::stop_token stop)
      : tier_(tier), batch_router_(batch_router), stop_(std::move(stop)) {}

  template <class Call>
  Task<Result<std::string>> answer(std::string_view bytes) {
    const std::optional<Call> call = kv::try_decode<Call>(bytes);
    if (!call) {
      co_return invalid("the call is malformed");
    }

    LEVEE_CO_TRY(check_call(*call));
    co_return kv::encode(co_await carry_out(*call));
  }

 private:
  static Task<bool> carry_out(const PingCall& /*call*/) { co_return true; }

  Task<std::vector<ShardId>> carry_out(const AddAccountsCall& call) {
    return batch_router_.add_accounts_here(call);
  }
  Task<BatchReply> carry_out(const EnqueueCall& call) { return batch_router_.write_here(call); }
  Task<BatchReply> carry_out(const ReportCall& call) { return batch_router_.write_here(call); }

  Task<LevelReply> carry_out(const LevelCall& call) {
    if (call.wait > Duration(0)) {
      co_return LevelReply{co_await tier_.levels().wait_for_work(call.group, call.wait, stop_)};
    }
    if (tier_.levels().is_stalled()) {
      co_return LevelReply();
    }
    co_return LevelReply{co_await tier_.levels().read(call.group, kPeerLevelTimeout, stop_)};
  }

  Task<LeaseReply> carry_out(const LeaseCall& call) {
    LeaseReply reply = co_await lease_here(tier_, call, stop_);
    if (stop_.stop_requested()) {
      ReportCall releases;
      for (const Job& job : std::exchange(reply.grant, {}).jobs) {
        releases.reports.push_back(FlatReport::of({*LeaseToken::parse(job.lease), Release{}}));
      }

      // If this fails, the leases expire.
      co_await batch_router_.write_here(releases);
    }
    co_return reply;
  }

  CommitLoop& tier_;
  BatchRouter& batch_router_;
  const std::stop_token stop_;
};

Result<CommitLoop*> find_called_tier(Tiers& tiers, const CallHeader& header) {
  if (header.format != call_format()) {
    return fail(Code::kFailedPrecondition, "the caller has record format {}, and this server {}",
                header.format, call_format());
  }
  if (header.server != tiers.server()) {
    return fail(Code::kFailedPrecondition, "the address leads to another server");
  }
  if (tiers.stop_token().stop_requested()) {
    return fail(Code::kUnavailable, "the queue is shutting down");
  }

  CommitLoop* const tier = LEVEE_TRY(tiers.find(header.tier));
  if (header.kind == CallKind::kLevel && tier->levels().size() >= kMaxLevelQueries) {
    return fail(Code::kResourceExhausted, "{} calls already wait for work, which is the limit",
                kMaxLevelQueries);
  }
  return tier;
}

}  // namespace

Task<Result<std::string>> answer_call(Tiers& tiers, BatchRouter& batch_router, std::string request,
                                      std::stop_token stop) {
  ByteReader reader(request);
  CallHeader header;
  kv::read_field(reader, header);
  if (!reader.ok()) {
    co_return invalid("the call is malformed");
  }

  CommitLoop* const tier = LEVEE_CO_TRY(find_called_tier(tiers, header));
  const EitherStop either(stop, tiers.stop_token());
  CallAnswerer answerer(*tier, batch_router, either.token());

  switch (header.kind) {
    case CallKind::kPing:
      co_return co_await answerer.answer<PingCall>(reader.rest());
    case CallKind::kAddAccounts:
      co_return co_await answerer.answer<AddAccountsCall>(reader.rest());
    case CallKind::kEnqueue:
      co_return co_await answerer.answer<EnqueueCall>(reader.rest());
    case CallKind::kReport:
      co_return co_await answerer.answer<ReportCall>(reader.rest());
    case CallKind::kLevel:
      co_return co_await answerer.answer<LevelCall>(reader.rest());
    case CallKind::kLease:
      co_return co_await answerer.answer<LeaseCall>(reader.rest());
  }
  co_return invalid("the call is of no kind that this server knows");
}

}  // namespace levee::queue
