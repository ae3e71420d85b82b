#include "queue/round/round_state.h"

#include "queue/storage/dirty_log.h"
#include "queue/storage/keys.h"

namespace levee::queue {
namespace {

constexpr int kUnusedRandomBits = 16;

}  // namespace

bool OpenAccount::is_blocked() const {
  const AccountSettings& settings = record.settings;
  return settings.paused || (settings.concurrency && job_counts.leased >= *settings.concurrency);
}

RoundState::OpenFunction::OpenFunction(RoundState& round, const FunctionPath& path)
    : account(round.account(path.account)),
      queue(round.transaction_, path, round.settings_of(path), round.now_) {}

// A job's ID starts with the time, so that the jobs of a key queue lie together on disk. Its 48
// random bits make it unique without a read.
RoundState::RoundState(kv::Transaction& transaction, const Context& context, Time now)
    : transaction_(transaction),
      context_(context),
      now_(now),
      timers_(transaction, context.random(),
              [this](const std::string& account) {
                return is_unreadable(account) ? ShardId() : record_of(account).shard;
              }),
      delayed_counts_(transaction),
      account_records_(transaction),
      job_counts_(transaction),
      environments_(transaction),
      defaults_(transaction),
      id_prefix_(fmt::format("{:013x}{:012x}", now.time_since_epoch().count(),
                             context.random() >> kUnusedRandomBits)),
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
    record = {.ownership = Ownership::kOwned, .shard = directory().add_account(name)};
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

FunctionSettings RoundState::settings_of(const FunctionPath& path) {
  const auto own = kv::load<FunctionSettings>(transaction_, keys::function_settings(path));
  FunctionSettings settings = defaults_.open(keys::defaults(path.function)).applied_to(own);
  settings.paused = own.paused;
  return settings;
}

bool RoundState::is_paused(const std::string& function) {
  return defaults_.open(keys::defaults(function)).applied_to({}).paused;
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

std::string RoundState::make_job_id() {
  return fmt::format("{}{:03x}", id_prefix_, ids_made_++);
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
bool RoundState::needs_notice(const OpenAccount& account) {
  if (!context_.scheduled_shards.is_exclusive() || !schedules(account.record.shard)) {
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
  if (ready_at != kNever && needs_notice(function.account)) {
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

  for (auto& [path, function] : functions_) {
    if (function.queue.is_ready_sooner()) {
      add_hint(function);
    }

    const ShardId shard = function.account.record.shard;
    function.queue.save(shard, timers_);
    if (function.queue.traffic() > 0) {
      summary_.traffic.push_back({shard, path.account, function.queue.traffic()});
    }
  }
  functions_.clear();

  for (const auto& [name, open] : accounts_) {
    if (open.was_blocked && !open.is_blocked()) {
      open.scheduler.unpark(name, now_);
      if (needs_notice(open)) {
        summary_.notice.unblocked_accounts.push_back(name);
      }
    }
  }
  accounts_.clear();
  pools_of_shards_.clear();
  has_repairs_.reset();

  timers_.save();
  delayed_counts_.save();
  account_records_.save();
  job_counts_.save();
  environments_.save();
  defaults_.save();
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
