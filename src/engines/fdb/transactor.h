#pragma once

#include <chrono>
#include <functional>

#include "base/metrics.h"
#include "engines/fdb/client.h"
#include "engines/fdb/starvation_lock.h"
#include "engines/fdb/url.h"

namespace levee::fdb {

// Runs transactions to their end: retries what has surely not committed, tells `unavailable` from
// `unknown`, and counts every attempt. Thread-safe.
class Transactor {
 public:
  using Instant = std::chrono::steady_clock::time_point;

  // A query neither waits for another's right of way, nor ever needs it.
  enum class Purpose { kWriting, kQuery };

  Transactor(const Database& database, std::string key_prefix, const Url& url, Metrics& metrics);

  // Blocks, until the URL's timeout has passed since `asked_at` at the longest.
  Result<> run(const kv::Kv::Body& body, Instant asked_at, Purpose purpose = Purpose::kWriting);

 private:
  // A call, with what it has been through so far.
  struct Call {
    const kv::Kv::Body& body;
    Instant asked_at;
    Purpose purpose;

    StarvationLock way;
    bool is_committing = false;
    std::string last_setback;
  };

  // These two return false if they committed a claim instead, and the body is still to run.
  bool retry_until_committed(Call& call);
  bool attempt(ClientTransaction& client, Call& call);

  StarvationLock::Verdict wait_for_way(ClientTransaction& client, Call& call);
  Failure give_up(const ClientError& error, const Call& call);

  const Database& database_;
  const std::string key_prefix_;
  const std::chrono::milliseconds timeout_;

  Counter& committed_;
  Counter& only_read_;
  Counter& conflicts_;
  Counter& claims_;
  Counter& waits_;
  Counter& retried_;
  Counter& unavailable_;
  Counter& unknown_;
};

}  // namespace levee::fdb
