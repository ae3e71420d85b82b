#include "queue/operations/lease.h"

#include "queue/operations/picks.h"
#include "queue/operations/shared_count.h"
#include "queue/operations/shared_turns.h"

namespace levee::queue {
namespace {

// The function that the scheduler has chosen, and that no limit outside its own queue holds back.
struct Choice {
  FunctionPath path;
  OpenAccount* account = nullptr;
  bool has_shared_limits = false;
  WaitingLine* line = nullptr;  // If the function has one, which has then chosen the account.
};

// Null if the account can't use the turn that it was picked for. The scheduler has then been told
// why.
OpenAccount* account_for_turn(RoundState& round, Scheduler& scheduler, WorkerGroup& group,
                              const FunctionPath& path) {
  if (round.is_shared()) {
    round.prefetch({&path, 1});
  }

  if (!round.owns(path.account) || !round.schedules(round.record_of(path.account).shard)) {
    scheduler.update(path, {}, round.now());
    return nullptr;
  }

  OpenAccount& account = round.account(path.account);
  if (&account.scheduler != &scheduler) {
    scheduler.update(path, {}, round.now());
    round.function(path);  // Opening it tells the scheduler of its new pool.
    round.publish();
    return nullptr;
  }

  if (round.is_paused(path.function)) {
    scheduler.pause(path.function, round.now());
    return nullptr;
  }

  if (account.is_blocked()) {
    scheduler.park(group, path.account, round.now());
    return nullptr;
  }
  return &account;
}

// None if the scheduler has been corrected, and must choose again.
std::optional<Choice> choose_function(RoundState& round, Scheduler& scheduler, WorkerGroup& group,
                                      const std::string& pool, Search& search) {
  Choice choice{.path = group.next(round.now())};
  if (const std::optional<std::string> function = function_of_line(choice.path)) {
    choice.line = scheduler.line_for_turn(*function, round.now());
    if (choice.line == nullptr) {
      return std::nullopt;
    }
    choice.path = next_in_line(round, *choice.line, pool);
  }

  WorkerGroup& chooser = choice.line != nullptr ? choice.line->group : group;
  choice.account = account_for_turn(round, scheduler, chooser, choice.path);
  if (choice.account == nullptr) {
    return std::nullopt;
  }

  const std::string& function = choice.path.function;
  choice.has_shared_limits = round.defaults(function).has_shared_limits();
  if (!choice.has_shared_limits && choice.line == nullptr) {
    return choice;
  }

  if (!has_shared_turn(round, *choice.account, function, choice.line)) {
    if (needs_shared_count(round, function)) {
      search.uncounted_function = function;
    }
    return std::nullopt;
  }
  return choice;
}

// Returns the lease's number. A line has the weight of all the accounts that it tracks. It shares
// out the time for which slots are held or, if only a rate is limited, the starts.
std::uint64_t charge_for_job(RoundState& round, WorkerGroup& group, const Choice& choice,
                             const Weights& weights, Time expires_at) {
  const Time now = round.now();
  const std::uint64_t lease = round.make_lease_number();
  Scheduler& scheduler = choice.account->scheduler;
  if (choice.line == nullptr) {
    scheduler.begin_lease(lease, group.start_job(choice.path, weights, now), expires_at);
    return lease;
  }

  const std::string& function = choice.path.function;
  WorkerGroup& line = choice.line->group;
  const Weights of_line{.account = static_cast<double>(line.tracked_accounts())};
  scheduler.begin_lease(lease, group.start_job(path_of_line(function), of_line, now), expires_at);

  const WorkerGroup::Charge charge = line.start_job(choice.path, weights, now);
  if (round.defaults(function).shared_limits.concurrency) {
    scheduler.add_line_charge(lease, charge);
  } else {
    charge.end(now);
  }
  return lease;
}

Search pick_jobs(RoundState& round, Scheduler& scheduler, WorkerGroup& group,
                 const LeaseRequest& request, const Grant& earlier, const PeerLevels& peer_levels) {
  const std::size_t wanted = request.max_jobs - earlier.jobs.size();
  const Time now = round.now();

  Search search;
  std::vector<FunctionPath> skipped;

  while (search.picks.size() < wanted && group.has_work()) {
    if (peer_levels.newcomers_only && !group.level(now).has_newcomer) {
      break;
    }
    if (!has_room_for_pick(round, earlier.bytes + search.bytes)) {
      search.was_cut_short = true;
      break;
    }

    std::optional<Choice> choice = choose_function(round, scheduler, group, request.pool, search);
    if (!choice) {
      continue;
    }

    FunctionPath& path = choice->path;
    FunctionQueue& function = round.function(path);
    std::optional<QueuedJobRef> ref = function.start_next();
    if (ref) {
      const std::uint64_t lease =
          charge_for_job(round, group, *choice, round.weights(path), now + request.duration);
      if (choice->has_shared_limits) {
        use_shared_turn(round, choice->account->pool, path.function, choice->line);
      }

      choice->account->count_slots(+1);
      search.bytes += ref->bytes;
      search.picks.push_back({{path.account, std::move(ref->id)}, &function, lease});
    }
    round.publish();

    // The function has many keys to review before it finds a job. Others must not wait for that.
    if (!ref && function.readiness().ready_at <= now) {
      scheduler.update(path, {}, now);
      skipped.push_back(std::move(path));
      search.was_cut_short = true;
    }
  }

  for (const FunctionPath& path : skipped) {
    scheduler.update(path, round.function(path).readiness(), now);
  }
  return search;
}

// The level at which this server's accounts join the pool's, if that isn't its own. Once no server
// has an account waiting, it is the level at which all their debts are dropped.
std::optional<double> pool_level_for(WorkerGroup& group, const PeerLevels& peer_levels, Time now) {
  if (peer_levels.least_ranked_level || !peer_levels.highest_level) {
    return peer_levels.least_ranked_level;
  }

  const GroupLevel own = group.level(now);
  return own.has_ranked_work ? std::nullopt
                             : std::optional(std::max(*peer_levels.highest_level, own.level));
}

}  // namespace

void Grant::add(Grant part) {
  std::ranges::move(part.jobs, std::back_inserter(jobs));
  bytes += part.bytes;
  was_cut_short = was_cut_short || part.was_cut_short;
}

GroupLevel level_of(PoolSchedulers& schedulers, const std::string& pool,
                    const Scheduler::FunctionList& functions, Time now) {
  Scheduler* const scheduler = schedulers.find(pool);
  if (scheduler == nullptr) {
    return {};
  }

  WorkerGroup* const group = scheduler->worker_group(functions, now);
  return group == nullptr ? GroupLevel{.has_work = true} : group->level(now);
}

Result<Grant> lease_jobs(RoundState& round, const LeaseRequest& request, const Grant& earlier,
                         const PeerLevels& peer_levels) {
  // Jobs that came earlier in this transaction can be leased in it.
  round.publish();

  Scheduler* const scheduler = round.schedulers().find(request.pool);
  if (scheduler == nullptr) {
    return Grant();
  }

  WorkerGroup* const group = scheduler->worker_group(request.functions, round.now());
  if (group == nullptr) {
    return fail(Code::kResourceExhausted,
                "workers already ask for {} different lists of functions, which is the limit",
                Scheduler::kMaxWorkerGroups);
  }

  group->set_pool_level(pool_level_for(*group, peer_levels, round.now()));
  const Search search = pick_jobs(round, *scheduler, *group, request, earlier, peer_levels);

  return grant_picks(round, search, request.duration);
}

}  // namespace levee::queue
