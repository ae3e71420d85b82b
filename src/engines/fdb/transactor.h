#pragma once

#include <chrono>
#include <functional>

#include "base/metrics.h"
#include "engines/fdb/client.h"
#include "engines/fdb/starvation_lock.h"
#include "engines/fdb/url.h"

namespace levee::fdb {

// Runs transactions to completion: retries those that have certainly not committed, tells
// `unavailable` from `unknown`, and counts every attempt. Thread-safe.
class Transactor {
 public:
  using Instant = std::chrono::steady_clock::time_point;

  // A query never waits for the StarvationLock, and never claims it.
  enum class Purpose { kWriting, kQuery };

  Transactor(const Database& database, std::string key_prefix, const Url& url, Metrics& metrics);

  // Blocks, at most until the URL's timeout has passed since `called_at`.
  Result<> run(const kv::Kv::Body& body, Instant called_at, Purpose purpose = Purpose::kWriting);

 private:
  // The state of one call of `run`, across its attempts.
  struct CallState {
    const kv::Kv::Body& body;
    Instant called_at;
    Purpose purpose;

    StarvationLock starvation_lock;
    bool is_committing = false;
    std::string last_retry_cause;
  };

  // These two return false if they committed a claim instead, and the body is still to run.
  bool retry_until_committed(CallState& call);
  bool attempt(ClientTransaction& client, CallState& call);

  StarvationLock::Action wait_for_lock(ClientTransaction& client, CallState& call);
  Failure to_failure(const ClientError& error, const CallState& call);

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
