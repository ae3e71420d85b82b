#include "engines/opensearch/expunge.h"

#include <algorithm>
#include <condition_variable>
#include <functional>
#include <map>
#include <mutex>
#include <set>

#include "engines/opensearch/selection.h"
#include "engines/opensearch/writes.h"

namespace levee::opensearch {
namespace {

using namespace std::chrono_literals;

constexpr std::chrono::milliseconds kFirstPollPause = 50ms;
constexpr std::chrono::milliseconds kLongestPollPause = 2s;
constexpr std::chrono::minutes kLeasePatience = 5min;
constexpr std::chrono::minutes kMergePatience = 6h;

// A merge that began before the leases had advanced carries deleted entries into a new segment. It
// has ended once the segments of the first pass are gone, so a second pass finds all that is left.
constexpr int kExpungePasses = 2;

// Repeats `attempt`, with growing pauses, until it gives true.
Result<> poll_until(const std::stop_token& stop, std::chrono::minutes patience,
                    std::string_view what, const std::function<Result<bool>()>& attempt) {
  const auto deadline = std::chrono::steady_clock::now() + patience;
  std::mutex mutex;
  std::condition_variable_any stopped;

  for (auto pause = kFirstPollPause; std::chrono::steady_clock::now() < deadline;
       pause = std::min(2 * pause, kLongestPollPause)) {
    if (LEVEE_TRY(attempt())) {
      return {};
    }

    // After a stop, the next attempt's request fails.
    std::unique_lock lock(mutex);
    stopped.wait_for(lock, stop, pause, [] { return false; });
  }
  return fail(Code::kUnavailable, "waited {} minutes in vain for {}", patience.count(), what);
}

// Visits each primary and replica in a reply that lists them by shard.
Result<> visit_shard_copies(
    const Endpoint& alias, std::string_view action,
    const std::function<void(const std::string& shard, const json::value& copy)>& visit) {
  const json::value reply = LEVEE_TRY(alias.send("GET", action));
  for (const auto& [name, index] : reply.at("indices").as_object()) {
    for (const auto& [shard, copies] : index.at("shards").as_object()) {
      for (const json::value& copy : copies.as_array()) {
        visit(std::string(shard), copy);
      }
    }
  }
  return {};
}

// Commits every shard, and waits until nothing retains what came before that: no lease, no earlier
// commit and no translog.
Result<> release_history(const Endpoint& alias) {
  constexpr std::string_view kShardStatistics = "/_stats/docs?level=shards";

  // The other requests pass over a shard that has no copy running.
  LEVEE_TRY(search_in(alias, {}, {{"size", 0}}));
  LEVEE_TRY(refresh(alias));
  LEVEE_TRY(alias.send("POST", "/_flush?force=true"));

  std::map<std::string, std::int64_t> next_write;
  LEVEE_TRY(visit_shard_copies(alias, kShardStatistics, [&](const auto& shard, const auto& copy) {
    const std::int64_t last_write = copy.at("seq_no").at("max_seq_no").as_int64();
    next_write[shard] = std::max(next_write[shard], last_write + 1);
  }));

  const auto have_leases_advanced = [&]() -> Result<bool> {
    bool is_retained = false;
    LEVEE_TRY(visit_shard_copies(alias, kShardStatistics, [&](const auto& shard, const auto& copy) {
      for (const json::value& lease : copy.at("retention_leases").at("leases").as_array()) {
        is_retained |= lease.at("retaining_seq_no").as_int64() < next_write[shard];
      }
    }));
    return !is_retained;
  };
  return poll_until(alias.stop, kLeasePatience,
                    "the index's retention leases to advance: a replica may be offline",
                    have_leases_advanced);
}

// As "shard/segment". No copy of a shard uses a name twice.
Result<std::set<std::string>> segments_with_deletions(const Endpoint& alias) {
  std::set<std::string> names;
  LEVEE_TRY(visit_shard_copies(alias, "/_segments", [&](const auto& shard, const auto& copy) {
    for (const auto& [name, segment] : copy.at("segments").as_object()) {
      if (segment.at("deleted_docs").as_int64() > 0) {
        names.insert(shard + "/" + std::string(name));
      }
    }
  }));
  return names;
}

// Waits only for these segments, so it ends however many entries are deleted meanwhile.
Result<> merge_away(const Endpoint& alias, std::set<std::string> segments) {
  Endpoint patient = alias;
  patient.timeout = kMergePatience;

  const auto merge = [&]() -> Result<bool> {
    LEVEE_TRY(patient.send("POST", "/_forcemerge?only_expunge_deletes=true"));
    LEVEE_TRY(release_history(alias));

    const std::set<std::string> left = LEVEE_TRY(segments_with_deletions(alias));
    std::erase_if(segments, [&](const std::string& name) { return !left.contains(name); });
    return segments.empty();
  };
  return poll_until(alias.stop, kMergePatience, "the index's segments to be merged", merge);
}

}  // namespace

Result<> expunge_deleted(const Endpoint& alias) {
  LEVEE_TRY(release_history(alias));

  for (int pass = 0; pass < kExpungePasses; ++pass) {
    std::set<std::string> segments = LEVEE_TRY(segments_with_deletions(alias));
    if (segments.empty()) {
      break;
    }
    LEVEE_TRY(merge_away(alias, std::move(segments)));
  }
  return {};
}

}  // namespace levee::opensearch
