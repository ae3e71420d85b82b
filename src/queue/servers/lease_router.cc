#include "queue/servers/lease_router.h"

#include <set>

namespace levee::queue {
namespace {

using namespace std::chrono_literals;

constexpr Duration kLevelLifetime = 100ms;

// Longer than the database takes to give up on a round.
constexpr Duration kOwnLevelTimeout = 15s;

constexpr Duration kWatchTime = 20s;

// A watch wakes few long polls at first, because there may be a single job. It wakes twice as many
// each time that the server still has work.
constexpr std::size_t kMaxPollsWoken = 64;

constexpr std::size_t kMaxRoutedGroups = 4 * Scheduler::kMaxWorkerGroups;
constexpr Duration kRoutedGroupRetention = 10s;
constexpr Duration kMaintenanceInterval = 500ms;

Result<LeaseReply> lease_and_measure(RoundState& round, const LeaseCall& call) {
  const LeaseRequest& request = call.request;
  const auto measure = [&] {
    round.publish();
    return level_of(round.schedulers(), request.pool, request.functions, round.now());
  };

  const GroupLevel before = measure();
  LeaseReply reply;
  reply.grant =
      LEVEE_TRY(lease_jobs(round, request, {.bytes = call.earlier_bytes}, call.peer_levels));
  reply.level = measure();

  if (before.has_ranked_work && reply.level.has_ranked_work && !before.has_newcomer &&
      !reply.grant.jobs.empty()) {
    reply.rise = std::max(reply.level.level - before.level, 0.0) / reply.grant.jobs.size();
  }
  return reply;
}

}  // namespace

Task<LeaseReply> lease_here(CommitLoop& tier, const LeaseCall& call, std::stop_token stop) {
  const auto step = [&](RoundState& round) -> Result<LeaseReply> {
    if (stop.stop_requested()) {
      return fail(Code::kUnavailable, "the caller has gone");
    }
    return lease_and_measure(round, call);
  };

  const StepOrigin origin{.jobs = static_cast<std::size_t>(call.request.max_jobs)};
  Result<LeaseReply> reply = co_await write_to<LeaseReply>(tier, step, origin);
  co_return reply ? std::move(*reply) : LeaseReply{.error = ReplyError::of(reply.error())};
}

struct LeaseRouter::Group {
  WorkerGroupName name;
  PoolView view;
  Signal refreshed;
  Time used_at;
};

// One request's way through the servers.
struct LeaseRouter::Attempt {
  Group& group;
  const LeaseRequest& request;
  Grant& total;
  std::stop_token stop;

  std::set<ServerId> asked;
  std::set<ServerId> asked_for_newcomers;
  Result<> failure;
  bool has_lost_call = false;  // Another server may have had jobs, but failed.

  std::int64_t missing() const { return request.max_jobs - std::ssize(total.jobs); }
  bool is_over() const { return missing() <= 0 || stop.stop_requested(); }
};

LeaseRouter::LeaseRouter(Tiers& tiers, CommitLoop& tier, PeerLinks& links,
                         Signal& assignment_changed)
    : tiers_(tiers), tier_(tier), links_(links) {
  tiers.spawn(maintain_groups(assignment_changed));
}

// Null if the group is new and there are too many.
std::shared_ptr<LeaseRouter::Group> LeaseRouter::find_group(const WorkerGroupName& name) {
  auto known = groups_.find(name);
  if (known == groups_.end()) {
    if (groups_.size() == kMaxRoutedGroups) {
      return nullptr;
    }
    known = groups_.emplace(name, std::make_shared<Group>(Group{.name = name})).first;
  }

  known->second->used_at = tiers_.clock().now();
  return known->second;
}

// This server comes first, so that it wins a tie.
std::vector<ServerId> LeaseRouter::reachable_servers() const {
  std::vector<ServerId> servers{tiers_.server()};
  std::ranges::copy_if(links_.servers(), std::back_inserter(servers),
                       [this](ServerId server) { return links_.is_reachable(server); });
  return servers;
}

Task<Result<>> LeaseRouter::lease(const LeaseRequest& request, Grant& total, std::stop_token stop) {
  const std::shared_ptr<Group> group = find_group({request.pool, request.functions});
  if (group == nullptr) {
    co_return fail(Code::kResourceExhausted,
                   "workers already ask for {} different lists of functions, which is the limit",
                   kMaxRoutedGroups);
  }

  const Time began_at = tiers_.clock().now();
  const std::int64_t earlier_queries = query_count_;
  Attempt attempt{*group, request, total, std::move(stop)};

  co_await refresh_all(*group, [&](const ServerLevel& server_level) {
    return !server_level.is_watched && server_level.query_number <= earlier_queries &&
           std::chrono::abs(began_at - server_level.heard_at) > kLevelLifetime;
  });
  co_await ask_in_turn(attempt);

  // Only a query that is asked after the request began is sure to find the jobs that were
  // acknowledged before it. A long poll can leave that to the watches.
  const bool waits = request.wait > Duration(0);
  if (!attempt.is_over() && (!waits || total.jobs.empty())) {
    co_await refresh_all(*group, [&](const ServerLevel& server_level) {
      return server_level.query_number <= earlier_queries && !(waits && server_level.is_watched);
    });
    co_await ask_in_turn(attempt);
  }

  const auto is_unheard = [&](ServerId server) {
    return group->view[server].query_number <= earlier_queries;
  };
  total.has_missed_server = total.has_missed_server || attempt.has_lost_call ||
                            std::ranges::any_of(links_.servers(), is_unheard);
  co_return attempt.failure;
}

Task<> LeaseRouter::refresh_all(Group& group,
                                const std::function<bool(const ServerLevel&)>& is_stale) {
  std::vector<Task<>> refreshes;
  for (const ServerId server : reachable_servers()) {
    if (is_stale(group.view[server])) {
      refreshes.push_back(refresh(group, server, is_stale));
    }
  }
  co_await run_all(std::move(refreshes));
}

// Concurrent requests share a call (single flight).
Task<> LeaseRouter::refresh(Group& group, ServerId server,
                            const std::function<bool(const ServerLevel&)>& is_stale) {
  while (group.view[server].is_refreshing && is_stale(group.view[server])) {
    co_await group.refreshed.wait();
  }

  const bool is_here = server == tiers_.server();
  ServerLevel& server_level = group.view[server];
  if (!is_stale(server_level) || (!is_here && !links_.is_reachable(server))) {
    co_return;
  }

  server_level.is_refreshing = true;
  const std::int64_t query_number = ++query_count_;
  std::optional<GroupLevel> level;
  if (is_here) {
    level = co_await tier_.levels().read(group.name, kOwnLevelTimeout, tiers_.stop_token());
  } else {
    level = (co_await links_.call(server, LevelCall{group.name})).value_or(LevelReply()).level;
  }

  if (level) {
    server_level.note(*level, query_number, tiers_.clock().now());
  }
  server_level.is_refreshing = false;
  group.refreshed.notify_all();
}

// A newcomer goes ahead of the server whose turn it is, but doesn't take its own server's other
// accounts along. Otherwise a stream of newcomers would give those every large request.
Task<> LeaseRouter::ask_in_turn(Attempt& attempt) {
  PoolView& view = attempt.group.view;

  while (!attempt.is_over()) {
    const std::vector<ServerId> servers = reachable_servers();
    std::vector<ServerId> candidates = servers;
    std::erase_if(candidates, [&](ServerId server) { return attempt.asked.contains(server); });
    const std::optional<ServerId> next = view.next(candidates);
    if (!next) {
      break;
    }

    std::erase_if(candidates, [&](ServerId server) {
      return server == *next || attempt.asked_for_newcomers.contains(server);
    });
    const ServerId chosen = view.next_with_newcomer(candidates).value_or(*next);

    PeerLevels peer_levels = view.peer_levels_for(chosen, servers);
    peer_levels.newcomers_only = chosen != *next;
    (peer_levels.newcomers_only ? attempt.asked_for_newcomers : attempt.asked).insert(chosen);
    co_await ask(attempt, chosen, peer_levels);
  }
}

// A call to another server goes on after the client has gone, so that its jobs can be released.
Task<> LeaseRouter::ask(Attempt& attempt, ServerId server, PeerLevels peer_levels) {
  LeaseCall call{attempt.request, attempt.total.bytes, peer_levels};
  call.request.max_jobs = attempt.missing();

  ServerLevel& server_level = attempt.group.view[server];
  const std::int64_t query_number = ++query_count_;
  const bool is_here = server == tiers_.server();

  server_level.jobs_asked += call.request.max_jobs;
  Result<LeaseReply> reply;
  if (is_here) {
    reply = co_await lease_here(tier_, call, attempt.stop);
  } else {
    reply = co_await links_.call(server, call);
  }
  server_level.jobs_asked -= call.request.max_jobs;

  attempt.has_lost_call = attempt.has_lost_call || !reply || reply->error;
  if (!reply) {
    co_return;
  }
  if (!reply->error) {
    server_level.note(reply->level, query_number, tiers_.clock().now());
    server_level.note_rise(reply->rise.value_or(server_level.rise));
    attempt.total.add(std::move(reply->grant));
  } else if (!attempt.stop.stop_requested() &&
             (is_here || reply->error->code == Code::kResourceExhausted)) {
    attempt.failure = reply->error->to_failure();
  }
}

void LeaseRouter::watch(const WorkerGroupName& name) {
  if (links_.servers().empty() || tier_.is_failing()) {
    return;
  }

  const std::shared_ptr<Group> group = find_group(name);
  for (const ServerId server : links_.servers()) {
    if (group != nullptr && links_.is_reachable(server) &&
        !std::exchange(group->view[server].is_watched, true)) {
      tiers_.spawn(watch_server(group, server));
    }
  }
}

Task<> LeaseRouter::watch_server(std::shared_ptr<Group> group, ServerId server) {
  const LevelCall call{group->name, kWatchTime};
  ServerLevel& server_level = group->view[server];
  std::size_t polls_to_wake = 1;

  while (links_.is_reachable(server) && !tier_.is_failing()) {
    const std::int64_t query_number = ++query_count_;
    const std::optional<GroupLevel> level =
        (co_await links_.call(server, call, kWatchTime + LevelCall::kTimeout))
            .value_or(LevelReply())
            .level;
    if (!level) {
      break;
    }

    polls_to_wake = server_level.level.has_work ? std::min(2 * polls_to_wake, kMaxPollsWoken) : 1;
    server_level.note(*level, query_number, tiers_.clock().now());

    Signal* const waiters = find_waiters(group->name);
    for (std::size_t woken = 0; waiters != nullptr && level->has_work && woken < polls_to_wake;
         ++woken) {
      waiters->notify_one();
    }
    if (waiters == nullptr || waiters->waiting() == 0) {
      break;
    }
  }
  server_level.is_watched = false;
}

Signal* LeaseRouter::find_waiters(const WorkerGroupName& name) {
  const auto found = tiers_.waiters().find(name);
  return found == tiers_.waiters().end() ? nullptr : &found->second;
}

// Watches the servers that have come, or come back, while long polls were waiting. Drops the groups
// that nobody asks for.
Task<> LeaseRouter::maintain_groups(Signal& assignment_changed) {
  const std::stop_token stop = tiers_.stop_token();

  while (!stop.stop_requested()) {
    for (const auto& [name, waiters] : tiers_.waiters()) {
      if (waiters.waiting() > 0) {
        watch(name);
      }
    }

    const Time now = tiers_.clock().now();
    std::erase_if(groups_, [&](const auto& entry) {
      return entry.second.use_count() == 1 &&
             std::chrono::abs(now - entry.second->used_at) > kRoutedGroupRetention;
    });

    const std::vector<ServerId> servers = reachable_servers();
    for (const auto& [name, group] : groups_) {
      group->view.keep_only(servers);
    }
    co_await assignment_changed.wait_for(tiers_.clock(), kMaintenanceInterval, stop);
  }
}

}  // namespace levee::queue
