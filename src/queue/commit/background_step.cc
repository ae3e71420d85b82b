#include "queue/commit/background_step.h"

#include "queue/operations/dependencies.h"
#include "queue/operations/expire.h"
#include "queue/schedules/schedule_runs.h"
#include "queue/storage/keys.h"
#include "queue/storage/tasks.h"

namespace levee::queue {
namespace {

constexpr std::size_t kBackgroundBytes = 128 << 10;

// The tasks of a timer get at least this. It is all that they get while a move lags behind their
// account's changes, so they are slowed down, but a move that is stuck doesn't stop them.
constexpr std::size_t kLeastTaskBudget = 8;

// How much later tasks go on in that case, or if their account is under repair.
constexpr Duration kTaskPostponement = std::chrono::seconds(1);

// A schedule's record can be large, so a step doesn't fetch all those that it might reach.
constexpr std::size_t kTasksPerPrefetch = 16;

class BackgroundStep {
 public:
  explicit BackgroundStep(RoundState& round) : round_(round), transaction_(round.transaction()) {}

  void run(std::span<const TimerId> ids) {
    if (round_.is_shared()) {
      prefetch_timers(ids);
    }

    uncounted_bytes_ = transaction_.bytes_touched();
    for (const TimerId& id : ids) {
      // A task may cancel a job that the timer lists, so the jobs go first.
      const TimerRecord timer = std::move(round_.timers().take({&id, 1}).front());
      fire_timer(round_, id, timer);
      work_ += timer.jobs.size();

      if (!timer.tasks.empty()) {
        run_tasks(id, timer.tasks);
      }
      if (work_ >= kBackgroundBudget || is_out_of_bytes()) {
        return;
      }
    }
  }

 private:
  struct UnfinishedTask {
    const TaskName* name;
    std::string cursor;
  };

  bool is_out_of_bytes() const {
    return transaction_.bytes_touched() - uncounted_bytes_ >= kBackgroundBytes;
  }

  // They are all of one account. If that has left the database, they are set again where it went.
  void run_tasks(const TimerId& id, std::span<const TaskName> tasks) {
    const std::string& account = tasks.front().account;
    const Time later = round_.now() + kTaskPostponement;

    if (round_.is_under_repair(account)) {
      run_within(id, tasks, 0, later);
    } else if (round_.owns(account) && round_.accepts_new_jobs(account)) {
      const std::size_t left = kBackgroundBudget - std::min(work_, kBackgroundBudget);
      run_within(id, tasks, std::max(left, kLeastTaskBudget), round_.now());
    } else if (round_.owns(account)) {
      run_within(id, tasks, kLeastTaskBudget, later);
    }
  }

  // The tasks that this budget doesn't finish get a timer for `go_on_at`.
  void run_within(const TimerId& id, std::span<const TaskName> tasks, std::size_t budget,
                  Time go_on_at) {
    std::vector<UnfinishedTask> unfinished;
    std::size_t work = 0;

    for (const TaskName& name : tasks) {
      std::optional<std::string> cursor = cursor_of_task(transaction_, name, id);
      if (!cursor) {
        continue;
      }
      if (work >= budget || (work > 0 && is_out_of_bytes())) {
        // It goes ahead of those that have had their turn.
        put_task(transaction_, round_.timers(), name, go_on_at, std::move(*cursor));
        continue;
      }

      TaskProgress progress = run_piece(name, *cursor, budget - work);
      work += std::max<std::size_t>(progress.work, 1);
      if (progress.next_at == kNever) {
        transaction_.erase(keys::task(name));
      } else if (progress.next_at > round_.now()) {
        put_task(transaction_, round_.timers(), name, progress.next_at, std::move(progress.cursor));
      } else {
        unfinished.push_back({&name, std::move(progress.cursor)});
      }
    }

    for (UnfinishedTask& task : unfinished) {
      put_task(transaction_, round_.timers(), *task.name, go_on_at, std::move(task.cursor));
    }
    round_.timers().charge(tasks.front().account, go_on_at, work);
    work_ += work;
  }

  TaskProgress run_piece(const TaskName& name, const std::string& cursor, std::size_t budget) {
    if (name.kind != TaskKind::kRunSchedule) {
      return continue_dependents(round_, name, cursor, budget);
    }

    prefetch_schedules_from(name);
    return run_schedule(round_, {name.account, name.id}, budget);
  }

  void prefetch_timers(std::span<const TimerId> ids) {
    std::vector<std::string> timer_keys;
    std::ranges::transform(ids, std::back_inserter(timer_keys), keys::timer);

    std::vector<TimerRecord> timers;
    timers.reserve(ids.size());
    std::set<std::string> records(timer_keys.begin(), timer_keys.end());
    for (const kv::Value& value : transaction_.get_many(timer_keys)) {
      timers.push_back(kv::try_decode<TimerRecord>(value.value_or("")).value_or(TimerRecord{}));
      for (const TaskName& task : timers.back().tasks) {
        records.insert({keys::account(task.account), keys::task(task)});
        if (task.kind == TaskKind::kRunSchedule) {
          unfetched_.push_back(task);
        }
      }
    }
    transaction_.prefetch({records.begin(), records.end()});
    prefetch_for_timers(round_, timers);
  }

  // It does nothing if that one has been fetched.
  void prefetch_schedules_from(const TaskName& task) {
    auto next = std::ranges::find(unfetched_, task);
    if (next == unfetched_.end()) {
      return;
    }

    std::vector<ScheduleName> names;
    for (; next != unfetched_.end() && names.size() < kTasksPerPrefetch; ++next) {
      names.push_back({next->account, next->id});
    }
    unfetched_.erase(unfetched_.begin(), next);

    // A record counts when it is used.
    const std::size_t bytes = transaction_.bytes_touched();
    prefetch_for_runs(round_, names);
    uncounted_bytes_ += transaction_.bytes_touched() - bytes;
  }

  RoundState& round_;
  kv::Transaction& transaction_;
  std::size_t work_ = 0;
  std::size_t uncounted_bytes_ = 0;
  std::vector<TaskName> unfetched_;  // The timers' schedules, on a shared database.
};

}  // namespace

void fire_background_timers(RoundState& round, std::span<const TimerId> ids) {
  BackgroundStep(round).run(ids);
}

}  // namespace levee::queue
