#include "engines/fdb/transactor.h"

namespace levee::fdb {
namespace {

// The library's own is a second, for which all the requests in a round would wait.
constexpr std::chrono::milliseconds kLongestBackoff(20);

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

Result<> Transactor::run(const kv::Kv::Body& body, Instant asked_at, Purpose purpose) {
  Call call{.body = body, .asked_at = asked_at, .purpose = purpose};
  try {
    while (!retry_until_committed(call)) {
      claims_.Increment();
    }
    return {};
  } catch (const ClientError& error) {
    return give_up(error, call);
  } catch (const kv::Abort& abort) {
    unavailable_.Increment();
    return fail(Code::kUnavailable, "{}", abort.what());
  }
}

bool Transactor::retry_until_committed(Call& call) {
  const auto time_left = call.asked_at + timeout_ - Instant::clock::now();

  ClientTransaction client(database_, key_prefix_);
  client.set_timeout(std::chrono::ceil<std::chrono::milliseconds>(time_left));
  client.set_longest_backoff(kLongestBackoff);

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
        call.way.note_loss(Instant::clock::now());
      }
      if (!error.is_timeout()) {
        call.last_setback = error.what();
      }
      client.prepare_retry(error);
      (error.is_conflict() ? conflicts_ : retried_).Increment();
    }
  }
}

bool Transactor::attempt(ClientTransaction& client, Call& call) {
  if (wait_for_way(client, call) == StarvationLock::Verdict::kClaim) {
    call.way.claim(client);
    client.commit().wait();
    return false;
  }

  kv::Transaction transaction(client);
  call.body(transaction);
  for (const auto& [key, value] : transaction.writes()) {
    client.write(key, value);
  }

  const bool has_written = !transaction.writes().empty();
  if (call.way.clear(client) || has_written) {
    call.is_committing = has_written;
    client.commit().wait();
  }
  (has_written ? committed_ : only_read_).Increment();
  return true;
}

StarvationLock::Verdict Transactor::wait_for_way(ClientTransaction& client, Call& call) {
  while (true) {
    // This fails while the cluster is away, so a body that only writes is refused, not left in
    // doubt.
    client.begin();
    if (call.purpose == Purpose::kQuery) {
      return StarvationLock::Verdict::kGo;
    }

    const StarvationLock::Verdict verdict = call.way.approach(client, Instant::clock::now());
    if (verdict != StarvationLock::Verdict::kWait) {
      return verdict;
    }
    client.back_off();
    waits_.Increment();
  }
}

Failure Transactor::give_up(const ClientError& error, const Call& call) {
  std::string cause = error.what();
  if (error.is_timeout()) {
    cause = fmt::format("timed out after {} ms", timeout_.count());
    if (!call.last_setback.empty()) {
      cause += "; the last retry was for: " + call.last_setback;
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
