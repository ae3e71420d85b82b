#include "engines/fdb/transactor.h"

namespace levee::fdb {
namespace {

// The library's default is a second, for which all the requests in a round would have to wait.
constexpr std::chrono::milliseconds kMaxBackoff(20);

Counter& outcome_counter(Metrics& metrics, const Url& url, const std::string& outcome) {
  return metrics.counter("levee_fdb_transactions_total",
                         "Attempts at a FoundationDB transaction, by how they ended",
                         {{"database", url.name()}, {"outcome", outcome}});
}

}  // namespace

Transactor::Transactor(const Database& database, std::string key_prefix, const Url& url,
                       Metrics& metrics)
    : database_(database),
      key_prefix_(std::move(key_prefix)),
      timeout_(url.timeout),
      committed_(outcome_counter(metrics, url, "committed")),
      only_read_(outcome_counter(metrics, url, "read")),
      conflicts_(outcome_counter(metrics, url, "conflict")),
      claims_(outcome_counter(metrics, url, "claimed")),
      waits_(outcome_counter(metrics, url, "waited")),
      retried_(outcome_counter(metrics, url, "retried")),
      unavailable_(outcome_counter(metrics, url, "unavailable")),
      unknown_(outcome_counter(metrics, url, "unknown")) {}

Result<> Transactor::run(const kv::Kv::Body& body, Instant called_at, Purpose purpose) {
  CallState call{.body = body, .called_at = called_at, .purpose = purpose};
  try {
    while (!retry_until_committed(call)) {
      claims_.Increment();
    }
    return {};
  } catch (const ClientError& error) {
    return to_failure(error, call);
  } catch (const kv::Abort& abort) {
    unavailable_.Increment();
    return fail(Code::kUnavailable, "{}", abort.what());
  }
}

bool Transactor::retry_until_committed(CallState& call) {
  const auto time_left = call.called_at + timeout_ - Instant::clock::now();

  ClientTransaction client(database_, key_prefix_);
  client.set_timeout(std::chrono::ceil<std::chrono::milliseconds>(time_left));
  client.set_max_backoff(kMaxBackoff);

  while (true) {
    try {
      return attempt(client, call);
    } catch (const ClientError& error) {
      // The library would retry even this, and so could apply the body twice.
      if (call.is_committing && !error.rules_out_commit()) {
        throw;
      }
      call.is_committing = false;

      if (error.is_conflict()) {
        call.starvation_lock.record_conflict(Instant::clock::now());
      }
      if (!error.is_timeout()) {
        call.last_retry_cause = error.what();
      }
      client.prepare_retry(error);
      (error.is_conflict() ? conflicts_ : retried_).Increment();
    }
  }
}

bool Transactor::attempt(ClientTransaction& client, CallState& call) {
  if (wait_for_lock(client, call) == StarvationLock::Action::kClaim) {
    call.starvation_lock.claim(client);
    client.commit().wait();
    return false;
  }

  kv::Transaction transaction(client);
  call.body(transaction);
  for (const auto& [key, value] : transaction.writes()) {
    client.write(key, value);
  }

  const bool has_written = !transaction.writes().empty();
  if (call.starvation_lock.clear(client) || has_written) {
    call.is_committing = has_written;
    client.commit().wait();
  }
  (has_written ? committed_ : only_read_).Increment();
  return true;
}

StarvationLock::Action Transactor::wait_for_lock(ClientTransaction& client, CallState& call) {
  while (true) {
    // This fails while the cluster is down. A body that only writes then gets kUnavailable, and not
    // a commit with an unknown outcome.
    client.begin();
    if (call.purpose == Purpose::kQuery) {
      return StarvationLock::Action::kProceed;
    }

    const StarvationLock::Action action = call.starvation_lock.check(client, Instant::clock::now());
    if (action != StarvationLock::Action::kWait) {
      return action;
    }
    client.back_off();
    waits_.Increment();
  }
}

Failure Transactor::to_failure(const ClientError& error, const CallState& call) {
  std::string cause = error.what();
  if (error.is_timeout()) {
    cause = fmt::format("timed out after {} ms", timeout_.count());
    if (!call.last_retry_cause.empty()) {
      cause += "; the last retry was for: " + call.last_retry_cause;
    }
  }

  if (call.is_committing) {
    unknown_.Increment();
    return fail(Code::kUnknown, "FoundationDB did not confirm a commit: {}", cause);
  }
  unavailable_.Increment();
  return fail(Code::kUnavailable, "FoundationDB: {}", cause);
}

}  // namespace levee::fdb
