#include "maintenance/file_scrubber.h"

#include <condition_variable>
#include <thread>

#include <pthread.h>
#include <spdlog/spdlog.h>

#include "engines/rocksdb/scrub/scrub.h"
#include "maintenance/erasure_ledger.h"
#include "maintenance/unreached.h"
#include "stores/data_folder.h"

namespace levee::maintenance {
namespace {

// The thread has no loop for an alarm, so it looks at the clock this often.
constexpr auto kClockCheckInterval = std::chrono::seconds(1);

constexpr Duration kFailedScrubRetry = std::chrono::minutes(1);

}  // namespace

struct FileScrubber::State {
  using Id = std::int64_t;
  using Requests = std::vector<v1::ScrubFilesRequest>;

  State(stores::Opener& opener, Clock& clock, Metrics& metrics, std::optional<Duration> within)
      : opener(opener),
        clock(clock),
        within(within),
        rewritten_bytes(metrics.counter("levee_scrub_rewritten_bytes_total",
                                        "Bytes of table files that scrubs have written.")),
        scrubbed_at(metrics.gauge("levee_scrub_last_timestamp_seconds",
                                  "When the oldest of the embedded stores' last scrubs began.")),
        thread([this](const std::stop_token& stop) { run(stop); }) {}

  void run(const std::stop_token& stop);
  Requests await_requests(const std::stop_token& stop);
  void answer(const Requests& requests, const std::stop_token& stop);
  Result<std::vector<v1::ErasureStep>> scrub_for(const Requests& requests,
                                                 const std::stop_token& stop);
  void scrub_due_stores(Duration interval, const std::stop_token& stop);
  Result<Time> scrub_if_due(rocks::Database& database, Duration interval,
                            const std::stop_token& stop);
  Result<std::uint64_t> scrub(rocks::Database& database, const std::stop_token& stop);
  std::vector<std::shared_ptr<rocks::Database>> databases();

  stores::Opener& opener;
  Clock& clock;
  const std::optional<Duration> within;
  Counter& rewritten_bytes;
  Gauge& scrubbed_at;
  Time retry_at = Time::min();  // Only the thread uses it.

  std::mutex mutex;
  std::condition_variable_any requested;
  Requests waiting;
  std::map<Id, Result<v1::ErasureStep>> answers;  // Until the last step, each has a blank one.
  std::jthread thread;
};

FileScrubber::FileScrubber(stores::Opener& opener, Clock& clock, Metrics& metrics,
                           std::optional<Duration> within)
    : state_(std::make_unique<State>(opener, clock, metrics, within)) {}

FileScrubber::~FileScrubber() = default;

Result<v1::ErasureStep> FileScrubber::scrub_for(const v1::ScrubFilesRequest& request) {
  const std::scoped_lock lock(state_->mutex);

  const auto [entry, is_new] = state_->answers.try_emplace(request.erasure().id());
  if (is_new) {
    state_->waiting.push_back(request);
    state_->requested.notify_one();
  }

  Result<v1::ErasureStep> answer = entry->second;
  if (!answer || answer->is_last()) {
    state_->answers.erase(entry);
  }
  return answer;
}

void FileScrubber::State::run(const std::stop_token& stop) {
  pthread_setname_np(pthread_self(), "levee-scrub");
  rocks::lower_thread_priority();

  while (!stop.stop_requested()) {
    // Half of the time is left for the scrub itself, and for failures.
    if (within) {
      scrub_due_stores(*within / 2, stop);
    }
    if (const Requests requests = await_requests(stop); !requests.empty()) {
      answer(requests, stop);
    }
  }
}

FileScrubber::State::Requests FileScrubber::State::await_requests(const std::stop_token& stop) {
  std::unique_lock lock(mutex);
  requested.wait_for(lock, stop, kClockCheckInterval, [this] { return !waiting.empty(); });
  return std::exchange(waiting, {});
}

void FileScrubber::State::answer(const Requests& requests, const std::stop_token& stop) {
  const Result<std::vector<v1::ErasureStep>> steps = scrub_for(requests, stop);

  const std::scoped_lock lock(mutex);
  for (std::size_t index = 0; index < requests.size(); ++index) {
    answers[requests[index].erasure().id()] =
        steps ? Result<v1::ErasureStep>((*steps)[index]) : Failure(steps.error());
  }
}

Result<std::vector<v1::ErasureStep>> FileScrubber::State::scrub_for(const Requests& requests,
                                                                    const std::stop_token& stop) {
  std::vector<BackupDirectories> directories;
  directories.reserve(requests.size());
  for (const v1::ScrubFilesRequest& request : requests) {
    directories.push_back(LEVEE_TRY(record_erasure(opener, clock.now(), request)));
  }

  std::uint64_t bytes = 0;
  for (const std::shared_ptr<rocks::Database>& database : databases()) {
    bytes += LEVEE_TRY(scrub(*database, stop));
  }

  std::vector<v1::ErasureStep> steps(requests.size());
  for (std::size_t index = 0; index < requests.size(); ++index) {
    const std::vector<v1::Unreached> places =
        LEVEE_TRY(find_unreached(opener, clock, requests[index].erasure(), directories[index]));
    steps[index].set_is_last(true);
    steps[index].mutable_counts()->set_rewritten_bytes(bytes);
    steps[index].mutable_unreached()->Assign(places.begin(), places.end());
  }
  return steps;
}

// A store that fails doesn't hold up the others.
void FileScrubber::State::scrub_due_stores(Duration interval, const std::stop_token& stop) {
  if (const Time now = clock.now(); now < retry_at && retry_at <= now + kFailedScrubRetry) {
    return;
  }

  Time oldest = clock.now();
  for (const std::shared_ptr<rocks::Database>& database : databases()) {
    const Result<Time> last = scrub_if_due(*database, interval, stop);
    if (!last && !stop.stop_requested()) {
      spdlog::warn("deleted data stays in {} for now: {}", database->raw().GetName(),
                   last.error().message);
      retry_at = clock.now() + std::min(interval, kFailedScrubRetry);
    }
    oldest = std::min(oldest, last.value_or(Time()));
  }

  if (oldest != Time()) {
    scrubbed_at.Set(std::chrono::duration<double>(oldest.time_since_epoch()).count());
  }
}

// Returns when the store's last scrub began. For one that has had none, the time starts now.
Result<Time> FileScrubber::State::scrub_if_due(rocks::Database& database, Duration interval,
                                               const std::stop_token& stop) {
  const std::optional<Time> last = LEVEE_TRY(rocks::last_scrub(database));
  const Time now = clock.now();

  if (!last) {
    LEVEE_TRY(rocks::note_scrub(database, now));
  } else if (*last <= now && now < *last + interval) {
    return *last;
  } else {
    LEVEE_TRY(scrub(database, stop));
  }
  return now;
}

Result<std::uint64_t> FileScrubber::State::scrub(rocks::Database& database,
                                                 const std::stop_token& stop) {
  const std::uint64_t bytes = LEVEE_TRY(rocks::scrub(database, clock.now(), stop));
  rewritten_bytes.Increment(static_cast<double>(bytes));
  return bytes;
}

// An operator may remove the folder of a store that a migration has given up, while it is open.
std::vector<std::shared_ptr<rocks::Database>> FileScrubber::State::databases() {
  std::vector<std::shared_ptr<rocks::Database>> found;
  for (const auto& [folder, database] : opener.open_folders()) {
    if (stores::is_store(folder)) {
      found.push_back(database);
    }
  }
  return found;
}

}  // namespace levee::maintenance
