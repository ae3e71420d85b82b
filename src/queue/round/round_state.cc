#include "queue/round/round_state.h"

#include "queue/storage/account_claims.h"
#include "queue/storage/dirty_log.h"
#include "queue/storage/keys.h"

namespace levee::queue {
namespace {

// As of the last save.
std::int64_t count_backlog(kv::Reader& reader, const std::string& account) {
  std::int64_t backlog = 0;
  reader.for_each(kv::KeyRange::starting_with(keys::functions(account)),
                  [&](const kv::KeyValue& row) {
                    const auto function = kv::decode<FunctionRecord>(row.key, row.value);
                    backlog += function.waiting + function.blocked;
                    return true;
                  });
  return backlog;
}

}  // namespace

bool OpenAccount::is_blocked() const {
  const AccountSettings& settings = record.settings;
  return settings.paused || (settings.concurrency && job_counts.leased >= *settings.concurrency);
}

RoundState::OpenFunction::OpenFunction(RoundState& round, const FunctionPath& path)
    : account(round.account(path.account)),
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
      account_records_(transaction),
      job_counts_(transaction),
      environments_(transaction),
      defaults_(transaction),
      id_maker_(now, context.random()),
      next_lease_(context.random()) {}

bool RoundState::owns(const std::string& account) {
  return !is_under_repair(account) && owns_ignoring_repair(account);
}

bool RoundState::owns_ignoring_repair(const std::string& account) {
  if (accounts_.contains(account)) {
    return true;
  }

  const AccountRecord& record = record_of(account);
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
    if (!functions_.contains(path)) {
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

AccountRecord& RoundState::record_of(const std::string& account) {
  return account_records_.open(keys::account(account));
}

OpenAccount& RoundState::account(const std::string& name) {
  if (const auto open = accounts_.find(name); open != accounts_.end()) {
    return open->second;
  }

  AccountRecord& record = record_of(name);
  if (record.ownership != Ownership::kOwned) {
    LEVEE_CHECK(owns_ignoring_repair(name) || is_new(name));
  }
  if (record.ownership == Ownership::kAbsent) {
    const DirectoryEntry entry = directory().add_account(name);
    record = {.ownership = Ownership::kOwned, .shard = entry.shard, .epoch = entry.epoch};
  }

  const std::string& pool = pool_of(name);
  OpenAccount opened{record, job_counts_.open(keys::job_counts(name)), pool,
                     schedulers().for_pool(pool)};
  opened.was_blocked = opened.is_blocked();
  return accounts_.emplace(name, opened).first->second;
}

const std::string& RoundState::pool_of(const std::string& account) {
  const ShardId shard = record_of(account).shard;
  std::string& pool = pools_of_shards_[shard];
  if (pool.empty()) {
    pool = kv::try_load<ShardRecord>(transaction_, keys::shard(shard)).value_or(ShardRecord{}).pool;
  }

  if (pool.empty()) {
    throw kv::Damage(keys::account(account), "the shard of an account is missing or damaged");
  }
  return pool;
}

FunctionQueue& RoundState::function(const FunctionPath& path) {
  OpenFunction& function = functions_.try_emplace(path, *this, path).first->second;
  if (std::exchange(function.is_published, false)) {
    unpublished_.push_back(&function);
  }
  return function.queue;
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

Weights RoundState::weights(const FunctionQueue& function) {
  const FunctionPath& path = function.path();
  const EnvironmentSettings& environment =
      environments_.open(keys::environment_settings(path.account, path.environment));

  return {
      .account = account(path.account).record.settings.weight.value_or(kDefaultWeight),
      .environment = environment.weight.value_or(kDefaultWeight),
      .function = function.settings().weight.value_or(kDefaultWeight),
  };
}

std::optional<std::int64_t> RoundState::backlog_room(const std::string& account) {
  const std::optional<std::int64_t> max_backlog = record_of(account).settings.max_backlog;
  if (!max_backlog) {
    return std::nullopt;
  }

  std::optional<std::int64_t>& saved = this->account(account).job_counts.backlog;
  if (!saved) {
    saved = count_backlog(transaction_, account);
  }

  std::int64_t backlog = *saved;
  for (auto open = functions_.lower_bound({account, "", ""});
       open != functions_.end() && open->first.account == account; ++open) {
    backlog += open->second.queue.backlog_change();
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
  function(path);
  add_hint(functions_.at(path));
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
  save_functions();
  save_accounts();
  save_shared_limits();
  pools_of_shards_.clear();
  has_repairs_.reset();

  timers_.save();
  delayed_counts_.save();
  account_records_.save();
  job_counts_.save();
  environments_.save();
  defaults_.save();
}

void RoundState::save_functions() {
  for (auto& [path, function] : functions_) {
    if (function.queue.is_ready_sooner()) {
      add_hint(function);
    }
    if (std::optional<std::int64_t>& backlog = function.account.job_counts.backlog) {
      *backlog += function.queue.backlog_change();
    }

    const ShardId shard = function.account.record.shard;
    function.queue.save(shard, timers_);
    if (function.queue.traffic() > 0) {
      summary_.traffic.push_back({shard, path.account, function.queue.traffic()});
    }
  }
  functions_.clear();
}

void RoundState::save_accounts() {
  for (const auto& [name, open] : accounts_) {
    AccountJobCounts& counts = open.job_counts;
    const bool is_drained = counts.backlog == 0 && counts.leased == 0 && counts.dead == 0;
    if (is_drained || !open.record.settings.max_backlog) {
      counts.backlog.reset();
    }

    if (open.was_blocked && !open.is_blocked()) {
      open.scheduler.unpark(name, now_);
      if (needs_notice(open.record.shard)) {
        summary_.notice.unblocked_accounts.push_back(name);
      }
    }
  }
  accounts_.clear();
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
