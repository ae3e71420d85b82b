#include "queue/books.h"

#include "queue/keys.h"

namespace levee::queue {
namespace {

constexpr int kUnusedRandomBits = 16;

}  // namespace

bool OpenAccount::is_blocked() const {
  const AccountSettings& settings = record.settings;
  return settings.paused || (settings.concurrency && load.leased >= *settings.concurrency);
}

Books::OpenFunction::OpenFunction(Books& books, const FunctionPath& path)
    : queue(books.transaction_, path, books.settings_of(path), books.now_) {}

// A job's ID starts with the time, so that the jobs of a line lie together on disk. Its 48 random
// bits make it unique without a read.
Books::Books(Transaction& transaction, ShardId shard, Scanner& scanner, std::mt19937_64& random,
             Time now)
    : transaction_(transaction),
      shard_(shard),
      scanner_(scanner),
      random_(random),
      now_(now),
      timers_(transaction, random()),
      calendar_(transaction),
      account_records_(transaction),
      account_loads_(transaction),
      environments_(transaction),
      defaults_(transaction),
      id_prefix_(fmt::format("{:013x}{:012x}", now.time_since_epoch().count(),
                             random() >> kUnusedRandomBits)),
      next_lease_(random()) {}

OpenAccount& Books::account(const std::string& name) {
  if (const auto open = accounts_.find(name); open != accounts_.end()) {
    return open->second;
  }

  OpenAccount opened{account_records_.open(keys::account(name)),
                     account_loads_.open(keys::load(name))};
  opened.record.shard = shard_;
  opened.was_blocked = opened.is_blocked();
  return accounts_.emplace(name, opened).first->second;
}

FunctionQueue& Books::function(const FunctionPath& path) {
  const auto [entry, is_new] = functions_.try_emplace(path, *this, path);
  if (is_new) {
    account(path.account);
  }

  OpenFunction& function = entry->second;
  if (std::exchange(function.is_published, false)) {
    unpublished_.push_back(&function);
  }
  return function.queue;
}

FunctionSettings Books::settings_of(const FunctionPath& path) {
  const auto own = load<FunctionSettings>(transaction_, keys::function_settings(path));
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
  return std::uniform_real_distribution(-1.0, 1.0)(random_);
}

void Books::publish() {
  for (OpenFunction* const function : unpublished_) {
    const FunctionPath& path = function->queue.path();
    scanner_.update(path, function->queue.outlook(), now_);
    if (!account(path.account).is_blocked()) {
      scanner_.unpark(path.account, now_);
    }
    function->is_published = true;
  }
  unpublished_.clear();
}

void Books::ring_bell() {
  transaction_.put(keys::bell(shard_), encode(random_()));
}

void Books::save() {
  publish();
  bool has_news = false;

  for (auto& [path, function] : functions_) {
    has_news = has_news || function.queue.is_ready_sooner();
    function.queue.save(shard_, timers_);
  }
  functions_.clear();

  for (const auto& [name, open] : accounts_) {
    if (open.was_blocked && !open.is_blocked()) {
      scanner_.unpark(name, now_);
      has_news = true;
    }
  }
  accounts_.clear();

  if (has_news) {
    ring_bell();
  }
  timers_.save();
  calendar_.save();
  account_records_.save();
  account_loads_.save();
  environments_.save();
  defaults_.save();
}

}  // namespace levee::queue
