#pragma once

#include <cstdint>
#include <map>
#include <random>
#include <string>
#include <vector>

#include "queue/calendar.h"
#include "queue/function_queue.h"
#include "queue/scanner.h"
#include "queue/timers.h"

namespace levee::queue {

// How many jobs met each fate.
struct Events {
  std::int64_t enqueued = 0;
  std::int64_t leased = 0;
  std::int64_t completed = 0;
  std::int64_t failed = 0;
  std::int64_t expired = 0;
  std::int64_t released = 0;
  std::int64_t died = 0;
  std::int64_t cancelled = 0;
  std::int64_t redriven = 0;
};

struct OpenAccount {
  AccountRecord& record;
  AccountLoad& load;
  bool was_blocked = false;

  // Paused, or with all its slots in use.
  bool is_blocked() const;
};

// All that one run of a transaction has open. The requests in it share what they touch, so an
// account or a function is read once and written once. Time stands still for the whole run.
class Books {
 public:
  Books(Transaction& transaction, ShardId shard, Scanner& scanner, std::mt19937_64& random,
        Time now);

  Transaction& transaction() { return transaction_; }
  Scanner& scanner() { return scanner_; }
  Timers& timers() { return timers_; }
  Calendar& calendar() { return calendar_; }
  Events& events() { return events_; }
  Time now() const { return now_; }

  // These references last until `save`. Opening an account enters it in the directory.
  OpenAccount& account(const std::string& name);
  FunctionQueue& function(const FunctionPath& path);
  Weights weights(const FunctionQueue& function);

  std::string make_job_id();
  std::uint64_t make_lease_number() { return next_lease_++; }
  double chance();  // From -1 to 1.

  // Tells the scanner about what was opened since the last call.
  void publish();

  // Tells the other servers of this shard to look at its pointers again.
  void ring_bell();

  // Publishes, writes everything and closes it. It can be opened again afterwards.
  void save();

 private:
  struct OpenFunction {
    FunctionQueue queue;
    bool is_published = true;

    OpenFunction(Books& books, const FunctionPath& path);
  };

  FunctionSettings settings_of(const FunctionPath& path);

  Transaction& transaction_;
  const ShardId shard_;
  Scanner& scanner_;
  std::mt19937_64& random_;
  const Time now_;

  Timers timers_;
  Calendar calendar_;
  Drafts<AccountRecord> account_records_;
  Drafts<AccountLoad> account_loads_;
  Drafts<EnvironmentSettings> environments_;
  Drafts<FunctionDefaults> defaults_;

  std::map<std::string, OpenAccount> accounts_;
  std::map<FunctionPath, OpenFunction> functions_;
  std::vector<OpenFunction*> unpublished_;

  const std::string id_prefix_;
  std::size_t ids_made_ = 0;
  std::uint64_t next_lease_;
  Events events_;
};

}  // namespace levee::queue
