#include "queue/operations/account_lease.h"

#include <algorithm>

#include "kv/codec.h"
#include "queue/operations/picks.h"
#include "queue/operations/shared_count.h"
#include "queue/operations/shared_turns.h"
#include "queue/storage/keys.h"

namespace levee::queue {
namespace {

constexpr std::size_t kFunctionRowsPerScan = 256;
constexpr std::int64_t kMaxFunctionsPerLease = 64;

bool asks_for(const LeaseRequest& request, const std::string& function) {
  return request.functions.empty() || std::ranges::binary_search(request.functions, function);
}

// Adds the function to the scan if a step could do anything for it.
void look_at_function(kv::Transaction& view, const FunctionPath& path, double account_weight,
                      Time now, FunctionScan& scan) {
  view.prefetch(
      {keys::defaults(path.function), keys::function_settings(path), keys::function(path)});
  const auto defaults = kv::load<FunctionDefaults>(view, keys::defaults(path.function));
  const auto own = kv::load<FunctionSettings>(view, keys::function_settings(path));
  const FunctionQueue function(view, path, defaults.applied_to(own), now);
  if (function.readiness().ready_at > now) {
    return;
  }

  if (defaults.has_shared_limits()) {
    scan.has_met_shared_limit = true;
    const auto limit = kv::load<SharedLimitRecord>(view, keys::shared_limit(path.function));
    const Claimant claimant{path.account, account_weight, function.leased()};
    if (!is_account_turn_worth_trying(limit, defaults, claimant, now)) {
      return;
    }
  }
  scan.ready.push_back(path);
}

bool shared_limits_allow(RoundState& round, const FunctionQueue& function, Deferrals& deferrals) {
  const FunctionPath& path = function.path();
  std::optional<WaitingLine::Deferral> deferral;
  if (const auto earlier = deferrals.extract(path.function)) {
    deferral = earlier.mapped();
  }

  const Claimant claimant{path.account, round.weights(path).account, function.leased()};
  const bool has_turn = has_account_turn(round, claimant, path.function, deferral);
  if (deferral) {
    deferrals.emplace(path.function, *deferral);
  }
  return has_turn;
}

// Returns whether the function has added a job to the search.
bool pick_from(RoundState& round, const FunctionPath& path, Search& search, Deferrals& deferrals) {
  FunctionQueue& function = round.function(path);
  if (round.is_paused(path.function) || function.readiness().ready_at > round.now()) {
    return false;
  }

  const bool has_shared_limits = round.defaults(path.function).has_shared_limits();
  if (has_shared_limits && !shared_limits_allow(round, function, deferrals)) {
    if (needs_shared_count(round, path.function)) {
      search.uncounted_function = path.function;
    }
    return false;
  }

  std::optional<QueuedJobRef> ref = function.start_next();
  if (!ref) {
    // It may have more keys to review before it finds a job.
    search.was_cut_short = search.was_cut_short || function.readiness().ready_at <= round.now();
    return false;
  }

  if (has_shared_limits) {
    use_account_turn(round, path.account, path.function);
  }
  round.account(path.account).count_slots(+1);
  search.bytes += ref->bytes;
  search.picks.push_back(
      {{path.account, std::move(ref->id)}, &function, round.make_lease_number()});
  return true;
}

}  // namespace

FunctionScan FunctionScan::after(const std::string& account, const FunctionPath& last_served) {
  const kv::KeyRange all = kv::KeyRange::starting_with(keys::functions(account));
  if (last_served.account != account) {
    return {.unread = {all}};
  }

  const std::string first = kv::key_after(keys::function(last_served));
  return {.unread = {kv::KeyRange{first, all.end}, kv::KeyRange{all.begin, first}}};
}

FunctionScan continue_scan(kv::Reader& reader, const std::string& account,
                           const LeaseRequest& request, FunctionScan scan, Time now) {
  scan.ready.clear();

  kv::Transaction view(reader);  // A FunctionQueue needs one. It is never committed.
  view.prefetch({keys::account(account), keys::job_counts(account)});
  const AccountSettings settings = kv::load<AccountRecord>(view, keys::account(account)).settings;
  const std::int64_t leased = kv::load<AccountJobCounts>(view, keys::job_counts(account)).leased;
  if (settings.paused || (settings.concurrency && leased >= *settings.concurrency)) {
    return {};
  }

  const std::int64_t wanted = std::min(request.max_jobs, kMaxFunctionsPerLease);
  while (!scan.unread.empty()) {
    kv::KeyRange& range = scan.unread.front();
    const std::vector<kv::KeyValue> rows =
        reader.scan(range, kFunctionRowsPerScan, kv::Isolation::kSnapshot);

    for (const kv::KeyValue& row : rows) {
      range.begin = kv::key_after(row.key);
      const FunctionPath path = keys::key_queue_of(row.key).path;
      if (asks_for(request, path.function) &&
          kv::decode<FunctionRecord>(row.key, row.value).waiting > 0) {
        look_at_function(view, path, settings.weight.value_or(kDefaultWeight), now, scan);
      }
      if (std::ssize(scan.ready) == wanted) {
        return scan;
      }
    }
    if (rows.size() == kFunctionRowsPerScan) {
      break;
    }
    scan.unread.pop_front();
  }
  return scan;
}

AccountGrant lease_account_jobs(RoundState& round, const std::string& account,
                                const std::vector<FunctionPath>& paths, const LeaseRequest& request,
                                Deferrals deferrals) {
  if (round.is_shared()) {
    round.prefetch(paths);
  }

  // It may have been erased since the scan, and opening it would create it.
  if (!round.owns(account)) {
    return {};
  }

  // The slots that this round has freed must be counted first.
  round.publish();

  Search search;
  std::deque<FunctionPath> turns(paths.begin(), paths.end());
  while (!turns.empty() && std::ssize(search.picks) < request.max_jobs &&
         !round.account(account).is_blocked()) {
    if (!has_room_for_pick(round, search.bytes)) {
      search.was_cut_short = true;
      break;
    }

    FunctionPath path = std::move(turns.front());
    turns.pop_front();
    if (pick_from(round, path, search, deferrals)) {
      turns.push_back(std::move(path));
    }
    round.publish();
  }
  return {grant_picks(round, search, request.duration), std::move(deferrals)};
}

}  // namespace levee::queue
