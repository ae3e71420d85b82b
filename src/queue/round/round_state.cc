#include "queue/round/round_state.h"

#include "queue/storage/dirty_log.h"
#include "queue/storage/keys.h"

namespace levee::queue {
namespace {

constexpr int kUnusedRandomBits = 16;

}  // namespace

bool OpenAccount::is_blocked() const {
  const AccountSettings& settings = record.settings;
  return settings.paused || (settings.concurrency && load.leased >= *settings.concurrency);
}

Books::OpenFunction::OpenFunction(Books& books, const FunctionPath& path)
    : account(books.account(path.account)),
      queue(books.transaction_, path, books.settings_of(path), books.now_) {}

// A job's ID starts with the time, so that the jobs of a line lie together on disk. Its 48 random
// bits make it unique without a read.
Books::Books(kv::Transaction& transaction, const Context& context, Time now)
    : transaction_(transaction),
      context_(context),
      now_(now),
      timers_(transaction, context.random()),
      calendar_(transaction),
      account_records_(transaction),
      account_loads_(transaction),
      environments_(transaction),
      defaults_(transaction),
      id_prefix_(fmt::format("{:013x}{:012x}", now.time_since_epoch().count(),
                             context.random() >> kUnusedRandomBits)),
      next_lease_(context.random()) {}

bool Books::owns(const std::string& account) {
  return !is_under_repair(account) && is_home_of(account);
}

bool Books::is_home_of(const std::string& account) {
  if (accounts_.contains(account)) {
    return true;
  }

  const AccountRecord& record = record_of(account);
  if (record.standing == Standing::kLeaving) {
    leaving_.insert(account);
  }
  return record.is_served();
}

bool Books::serves(const std::string& account) {
  return !is_under_repair(account) && (is_home_of(account) || is_new(account));
}

bool Books::is_new(const std::string& account) {
  return has_directory() && !transaction_.get(keys::entry(account));
}

bool Books::takes_work(const std::string& account) {
  return serves(account) && !(leaving_.contains(account) && record_of(account).is_congested());
}

bool Books::has_repairs() {
  if (!has_repairs_) {
    has_repairs_ = transaction_.get(keys::repair_flag()).has_value();
  }
  return *has_repairs_;
}

bool Books::is_under_repair(const std::string& account) {
  return is_unreadable(account) || (has_repairs() && transaction_.get(keys::repair(account)));
}

bool Books::is_unreadable(const std::string& account) const {
  return context_.unreadable_accounts.contains(account);
}

void Books::prefetch(std::span<const FunctionPath> paths) {
  std::set<std::string> wanted;
  for (const FunctionPath& path : paths) {
    if (!functions_.contains(path)) {
      wanted.insert({keys::account(path.account), keys::load(path.account),
                     keys::environment_settings(path.account, path.environment),
                     keys::defaults(path.function), keys::function_settings(path),
                     keys::function(path)});
    }
  }

  if (!wanted.empty()) {
    wanted.insert(keys::repair_flag());
    transaction_.prefetch({wanted.begin(), wanted.end()});
  }
}

AccountRecord& Books::record_of(const std::string& account) {
  return account_records_.open(keys::account(account));
}

OpenAccount& Books::account(const std::string& name) {
  if (const auto open = accounts_.find(name); open != accounts_.end()) {
    return open->second;
  }

  AccountRecord& record = record_of(name);
  if (record.standing != Standing::kHome) {
    LEVEE_CHECK(is_home_of(name) || is_new(name));
  }
  if (record.standing == Standing::kAbsent) {
    record = {.standing = Standing::kHome, .shard = directory().admit(name)};
  }

  const std::string& pool = pool_of(name);
  OpenAccount opened{record, account_loads_.open(keys::load(name)), pool, pools().scanner(pool)};
  opened.was_blocked = opened.is_blocked();
  return accounts_.emplace(name, opened).first->second;
}

const std::string& Books::pool_of(const std::string& account) {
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

FunctionQueue& Books::function(const FunctionPath& path) {
  OpenFunction& function = functions_.try_emplace(path, *this, path).first->second;
  if (std::exchange(function.is_published, false)) {
    unpublished_.push_back(&function);
  }
  return function.queue;
}

FunctionSettings Books::settings_of(const FunctionPath& path) {
  const auto own = kv::load<FunctionSettings>(transaction_, keys::function_settings(path));
  return defaults_.open(keys::defaults(path.function)).under(own);
}

Weights Books::weights(const FunctionQueue& function) {
  const FunctionPath& path = function.path();
  const EnvironmentSettings& environment =
      environments_.open(keys::environment_settings(path.account, path.environment));

  return {
      .account = account(path.account).record.settings.weight.value_or(kDefaultWeight),
      .environment = environment.weight.value_or(kDefaultWeight),
      .function = function.settings().weight.value_or(kDefaultWeight),
  };
}

std::string Books::make_job_id() {
  return fmt::format("{}{:03x}", id_prefix_, ids_made_++);
}

double Books::chance() {
  return std::uniform_real_distribution(-1.0, 1.0)(context_.random);
}

void Books::publish() {
  for (OpenFunction* const function : unpublished_) {
    const FunctionPath& path = function->queue.path();
    OpenAccount& owner = function->account;
    owner.scanner.update(path, function->queue.outlook(), now_);
    if (!owner.is_blocked()) {
      owner.scanner.unpark(path.account, now_);
    }
    function->is_published = true;
  }
  unpublished_.clear();
}

void Books::announce(const FunctionPath& path) {
  function(path);
  hint_at(functions_.at(path));
}

void Books::hint_at(const OpenFunction& function) {
  const Time ready_at = function.queue.outlook().ready_at;
  if (is_shared() && ready_at != kNever) {
    summary_.notice.hints.push_back(
        {function.account.pool, function.queue.path(), std::max(ready_at, now_)});
  }
}

void Books::change_lease(const LeaseChange& change) {
  if (!pools().change_lease(change, now_) && is_shared()) {
    summary_.notice.leases.push_back(change);
  }
}

void Books::save() {
  publish();

  for (auto& [path, function] : functions_) {
    if (function.queue.is_ready_sooner()) {
      hint_at(function);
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
      open.scanner.unpark(name, now_);
      summary_.notice.unblocked_accounts.push_back(name);
    }
  }
  accounts_.clear();
  pools_of_shards_.clear();
  has_repairs_.reset();

  timers_.save();
  calendar_.save();
  account_records_.save();
  account_loads_.save();
  environments_.save();
  defaults_.save();
}

Books::Summary Books::close() {
  save();
  for (const std::string& account : leaving_) {
    write_journal(transaction_, account);
  }

  if (is_shared() && !summary_.notice.is_empty()) {
    summary_.notice.stamp = context_.random();
    post_notice(transaction_, summary_.notice);
  }
  return std::move(summary_);
}

}  // namespace levee::queue
