#include "queue/round/round_state.h"

#include "queue/storage/account_claims.h"
#include "queue/storage/dirty_log.h"
#include "queue/storage/keys.h"

namespace levee::queue {
namespace {

struct FunctionTotals {
  std::int64_t backlog = 0;
  std::int64_t leased = 0;
};

// As of the last save.
FunctionTotals add_up_functions(kv::Reader& reader, const std::string& account) {
  FunctionTotals totals;
  reader.for_each(kv::KeyRange::starting_with(keys::functions(account)),
                  [&](const kv::KeyValue& row) {
                    const auto function = kv::decode<FunctionRecord>(row.key, row.value);
                    totals.backlog += function.waiting + function.blocked;
                    totals.leased += function.leased;
                    return true;
                  });
  return totals;
}

}  // namespace

bool OpenAccount::is_blocked() const {
  const AccountSettings& settings = record.settings;
  return settings.paused || (settings.concurrency && job_counts.leased >= *settings.concurrency);
}

// Without a limit nothing reads the count, and keeping it would cost every lease two writes.
void OpenAccount::count_slots(std::int64_t change) {
  if (record.settings.concurrency) {
    job_counts.leased += change;
  }
}

RoundState::TouchedAccount::TouchedAccount(kv::Reader& reader, std::string account)
    : name(std::move(account)), record(reader, keys::account(name)) {}

RoundState::OpenFunction::OpenFunction(RoundState& round, OpenAccount& owner,
                                       const FunctionPath& path)
    : account(owner),
      queue(round.transaction_, path, round.settings_of(path), round.now_),
      has_shared_slots(round.defaults(path.function).shared_limits.concurrency.has_value()) {}

RoundState::RoundState(kv::Transaction& transaction, const Context& context, Time now)
    : transaction_(transaction),
      context_(context),
      now_(now),
      timers_(transaction, context.random(),
              [this](const std::string& account) {
                return is_unreadable(account) ? ShardId() : record_of(account).shard;
              }),
      delayed_counts_(transaction),
      shared_limits_(transaction),
      defaults_(transaction),
      id_maker_(now, context.random()),
      next_lease_(context.random()) {}

bool RoundState::owns(const std::string& account) {
  return !is_under_repair(account) && owns_ignoring_repair(account);
}

bool RoundState::owns_ignoring_repair(const std::string& account) {
  TouchedAccount& touched = touch(account);
  if (touched.open) {
    return true;
  }

  const AccountRecord& record = touched.record.get();
  if (record.ownership == Ownership::kCopyingOut) {
    copying_out_.insert(account);
  }
  return record.is_served();
}

bool RoundState::serves(const std::string& account) {
  return !is_under_repair(account) && (owns_ignoring_repair(account) || is_new(account));
}

bool RoundState::is_new(const std::string& account) {
  return has_directory() && !transaction_.get(keys::entry(account));
}

bool RoundState::accepts_new_jobs(const std::string& account) {
  return serves(account) &&
         !(copying_out_.contains(account) && record_of(account).has_full_dirty_log());
}

bool RoundState::has_repairs() {
  if (!has_repairs_) {
    has_repairs_ = transaction_.get(keys::repair_flag()).has_value();
  }
  return *has_repairs_;
}

bool RoundState::is_under_repair(const std::string& account) {
  return is_unreadable(account) || (has_repairs() && transaction_.get(keys::repair(account)));
}

bool RoundState::is_unreadable(const std::string& account) const {
  return context_.unreadable_accounts.contains(account);
}

void RoundState::prefetch(std::span<const FunctionPath> paths) {
  std::set<std::string> wanted;
  for (const FunctionPath& path : paths) {
    if (!has_open(path)) {
      wanted.insert({keys::account(path.account), keys::job_counts(path.account),
                     keys::environment_settings(path.account, path.environment),
                     keys::defaults(path.function), keys::function_settings(path),
                     keys::function(path)});
    }
  }

  if (!wanted.empty()) {
    wanted.insert(keys::repair_flag());
    if (is_shared()) {
      wanted.insert(keys::format());
    }
    if (context_.scheduled_shards.is_exclusive()) {
      wanted.insert(keys::assignment_version());
    }
    transaction_.prefetch({wanted.begin(), wanted.end()});
  }
}

RoundState::TouchedAccount& RoundState::touch(const std::string& account) {
  if (const auto known = accounts_by_name_.find(account); known != accounts_by_name_.end()) {
    return *known->second;
  }

  TouchedAccount& touched = accounts_.emplace_back(transaction_, account);
  accounts_by_name_.emplace(touched.name, &touched);
  return touched;
}

AccountRecord& RoundState::record_of(const std::string& account) {
  return touch(account).record.get();
}

OpenAccount& RoundState::account(const std::string& name) {
  return open_account(touch(name));
}

OpenAccount& RoundState::open_account(TouchedAccount& account) {
  if (account.open) {
    return *account.open;
  }

  const std::string& name = account.name;
  AccountRecord& record = account.record.get();
  if (record.ownership != Ownership::kOwned) {
    LEVEE_CHECK(owns_ignoring_repair(name) || is_new(name));
  }
  if (record.ownership == Ownership::kAbsent) {
    const DirectoryEntry entry = directory().add_account(name);
    record = {.ownership = Ownership::kOwned, .shard = entry.shard, .epoch = entry.epoch};
  }

  const std::string& pool = pool_of(name, record.shard);
  account.job_counts = {transaction_, keys::job_counts(name)};

  OpenAccount& opened =
      account.open.emplace(record, account.job_counts.get(), pool, schedulers().for_pool(pool));
  opened.was_blocked = opened.is_blocked();
  return opened;
}

void RoundState::change_settings(const std::string& account, const AccountSettings& settings) {
  save();

  OpenAccount& opened = this->account(account);
  if (settings.concurrency && !opened.record.settings.concurrency) {
    opened.job_counts.leased = add_up_functions(transaction_, account).leased;
  }
  opened.record.settings = settings;
}

const std::string& RoundState::pool_of(const std::string& account, ShardId shard) {
  std::string& pool = pools_of_shards_[shard];
  if (pool.empty()) {
    pool = kv::try_load<ShardRecord>(transaction_, keys::shard(shard)).value_or(ShardRecord{}).pool;
  }

  if (pool.empty()) {
    throw kv::Damage(keys::account(account), "the shard of an account is missing or damaged");
  }
  return pool;
}

bool RoundState::has_open(const FunctionPath& path) const {
  const auto account = accounts_by_name_.find(path.account);
  return account != accounts_by_name_.end() && account->second->functions.contains(path);
}

RoundState::OpenFunction& RoundState::open_function(const FunctionPath& path) {
  TouchedAccount& account = touch(path.account);
  OpenFunction& function =
      account.functions.try_emplace(path, *this, open_account(account), path).first->second;
  if (std::exchange(function.is_published, false)) {
    unpublished_.push_back(&function);
  }
  return function;
}

FunctionQueue& RoundState::function(const FunctionPath& path) {
  return open_function(path).queue;
}

const FunctionDefaults& RoundState::defaults(const std::string& function) {
  return defaults_.open(keys::defaults(function));
}

FunctionSettings RoundState::settings_of(const FunctionPath& path) {
  const auto own = kv::load<FunctionSettings>(transaction_, keys::function_settings(path));
  FunctionSettings settings = defaults(path.function).applied_to(own);
  settings.paused = own.paused;
  return settings;
}

bool RoundState::is_paused(const std::string& function) {
  return defaults(function).applied_to({}).paused;
}

Weights RoundState::weights(const FunctionPath& path) {
  OpenFunction& function = open_function(path);
  if (!function.weights) {
    const auto environment = kv::load<EnvironmentSettings>(
        transaction_, keys::environment_settings(path.account, path.environment));
    function.weights = {
        .account = function.account.record.settings.weight.value_or(kDefaultWeight),
        .environment = environment.weight.value_or(kDefaultWeight),
        .function = function.queue.settings().weight.value_or(kDefaultWeight),
    };
  }
  return *function.weights;
}

std::optional<std::int64_t> RoundState::backlog_room(const std::string& account) {
  const std::optional<std::int64_t> max_backlog = record_of(account).settings.max_backlog;
  if (!max_backlog) {
    return std::nullopt;
  }

  std::optional<std::int64_t>& saved = this->account(account).job_counts.backlog;
  if (!saved) {
    saved = add_up_functions(transaction_, account).backlog;
  }

  std::int64_t backlog = *saved;
  for (const auto& [path, function] : touch(account).functions) {
    backlog += function.queue.backlog_change();
  }
  return std::max<std::int64_t>(*max_backlog - backlog, 0);
}

void RoundState::release_shared_slots(const FunctionPath& path) {
  set_shared_slots(path, 0);
}

// A repair counts an account's leases again from nothing, while they still hold their slots.
void RoundState::set_shared_slots(const FunctionPath& path, std::int64_t leased) {
  if (leased < shared_limits_.slots(path)) {
    if (is_under_repair(path.account)) {
      return;
    }
    schedulers().wake_line(path.function, now_, now_);
    announce_shared_limit(path.function);
  }
  shared_limits_.set_slots(path, leased);
}

double RoundState::random_jitter() {
  return std::uniform_real_distribution(-1.0, 1.0)(context_.random);
}

void RoundState::publish() {
  for (OpenFunction* const function : unpublished_) {
    const FunctionPath& path = function->queue.path();
    OpenAccount& owner = function->account;
    const bool is_scheduled = schedules(owner.record.shard);
    owner.scheduler.update(path, is_scheduled ? function->queue.readiness() : Readiness(), now_);
    if (!owner.is_blocked()) {
      owner.scheduler.unpark(path.account, now_);
    }
    if (function->has_shared_slots) {
      set_shared_slots(path, function->queue.leased());
    }
    function->is_published = true;
  }
  unpublished_.clear();
}

void RoundState::announce(const FunctionPath& path) {
  add_hint(open_function(path));
}

void RoundState::announce_defaults() {
  schedulers().resume_all(now_);
  summary_.notice.has_new_defaults = true;
}

// Reading the version makes the round conflict with a new assignment. So a server that gains the
// shard either finds this round's changes among the pointers, or gets a notice of them.
bool RoundState::needs_notice(ShardId shard) {
  if (!context_.scheduled_shards.is_exclusive() || !schedules(shard)) {
    return is_shared();
  }

  if (!is_assignment_current_) {
    is_assignment_current_ = transaction_.get(keys::assignment_version()) ==
                             kv::encode(context_.scheduled_shards.version());
  }
  return !*is_assignment_current_;
}

void RoundState::add_hint(const OpenFunction& function) {
  const Time ready_at = function.queue.readiness().ready_at;
  if (ready_at != kNever && needs_notice(function.account.record.shard)) {
    summary_.notice.hints.push_back({function.account.pool, function.queue.path(),
                                     std::max(ready_at, now_), function.account.record.shard});
  }
}

void RoundState::change_lease(const LeaseChange& change) {
  if (!schedulers().change_lease(change, now_) && is_shared()) {
    summary_.notice.leases.push_back(change);
  }
}

void RoundState::save() {
  publish();

  for (TouchedAccount& account : accounts_) {
    for (auto& [path, function] : account.functions) {
      save_function(function);
    }
    if (account.open) {
      save_job_counts(account);
    }
    account.record.save(transaction_, keys::account(account.name));
  }
  accounts_by_name_.clear();
  accounts_.clear();

  save_shared_limits();
  pools_of_shards_.clear();
  has_repairs_.reset();

  timers_.save();
  delayed_counts_.save();
  defaults_.save();
}

void RoundState::save_function(OpenFunction& function) {
  FunctionQueue& queue = function.queue;
  if (queue.is_ready_sooner()) {
    add_hint(function);
  }
  if (std::optional<std::int64_t>& backlog = function.account.job_counts.backlog) {
    *backlog += queue.backlog_change();
  }

  const ShardId shard = function.account.record.shard;
  queue.save(shard, timers_);
  if (queue.traffic() > 0) {
    summary_.traffic.push_back({shard, queue.path().account, queue.traffic()});
  }
}

void RoundState::save_job_counts(TouchedAccount& account) {
  const OpenAccount& open = *account.open;
  AccountJobCounts& counts = open.job_counts;
  if (!open.record.settings.concurrency) {
    counts.leased = 0;
  }

  const auto has_leases = [](const auto& entry) { return entry.second.queue.leased() > 0; };
  const bool is_drained = counts.backlog == 0 && counts.dead == 0 &&
                          std::ranges::none_of(account.functions, has_leases);
  if (is_drained || !open.record.settings.max_backlog) {
    counts.backlog.reset();
  }
  account.job_counts.save(transaction_, keys::job_counts(account.name));

  if (open.was_blocked && !open.is_blocked()) {
    open.scheduler.unpark(account.name, now_);
    if (needs_notice(open.record.shard)) {
      summary_.notice.unblocked_accounts.push_back(account.name);
    }
  }
}

// Room that exists already is announced without a time, or a server whose clock is behind would
// miss its turn.
void RoundState::save_shared_limits() {
  for (const std::string& function : std::exchange(changed_limits_, {})) {
    const SharedLimitRecord& record = shared_limits_.open(function);
    const Time ready_at = next_shared_start(record, defaults(function));
    if (ready_at == kNever) {
      continue;
    }

    schedulers().wake_line(function, std::max(ready_at, now_), now_);
    const Time due = ready_at > now_ ? ready_at : Time();
    for (const LimitClaim& claim : record.claims) {
      if (!is_account_claim(claim) && needs_notice(claim.shard)) {
        summary_.notice.hints.push_back({claim.pool, path_of_line(function), due, claim.shard});
      }
    }
  }
  shared_limits_.save();
}

RoundState::Summary RoundState::close() {
  save();
  for (const std::string& account : copying_out_) {
    append_to_dirty_log(transaction_, account);
  }

  if (is_shared() && !summary_.notice.is_empty()) {
    summary_.notice.id = context_.random();
    post_notice(transaction_, summary_.notice);
  }
  return std::move(summary_);
}

}  // namespace levee::queue
