#include "queue/service.h"

#include "base/text.h"
#include "queue/keys.h"
#include "queue/leasing.h"
#include "queue/lifecycle.h"
#include "queue/redrive.h"
#include "queue/shard.h"

namespace levee::queue {
namespace {

// A batch is applied in slices, which fit a transaction and let other requests in between.
constexpr std::size_t kSliceItems = 250;
constexpr std::size_t kSlicePayloadBytes = 1 << 20;

std::size_t payload_size(const NewJob& job) {
  return job.payload.bytes.size();
}

std::size_t payload_size(const Verdict& /*verdict*/) {
  return 0;
}

template <class Item>
std::span<const Item> first_slice(std::span<const Item> items) {
  std::size_t count = 0;
  std::size_t bytes = 0;
  while (count < std::min(items.size(), kSliceItems) && bytes < kSlicePayloadBytes) {
    bytes += payload_size(items[count++]);
  }
  return items.first(count);
}

template <class Item>
Result<> check_batch(const std::vector<Item>& items) {
  LEVEE_TRY(check_range("the number of jobs", std::ssize(items), 0, kMaxBatch));

  for (std::size_t index = 0; index < items.size(); ++index) {
    if (const Result<> checked = check(items[index]); !checked) {
      return invalid("jobs[{}]: {}", index, checked.error().message);
    }
  }
  return {};
}

template <class Settings>
Result<> apply_edit(const Edit<Settings>& edit, Settings& settings) {
  Settings edited = settings;
  LEVEE_TRY(edit(edited));
  LEVEE_TRY(check(edited));
  settings = edited;
  return {};
}

template <class Settings>
Result<> edit_record(Books& books, const std::string& key, const Edit<Settings>& edit) {
  // What is open was opened under the old settings.
  books.save();

  auto settings = load<Settings>(books.transaction(), key);
  LEVEE_TRY(apply_edit(edit, settings));
  store(books.transaction(), key, settings);
  books.ring_bell();
  return {};
}

Task<> rescan_shard(Shard& shard) {
  shard.rescan();
  co_return;
}

}  // namespace

Service::Service(Kv& kv, Loop& home, Scope& scope, Clock& clock, Metrics& metrics,
                 std::uint64_t seed)
    : kv_(kv),
      home_(home),
      clock_(clock),
      shard_(std::make_unique<Shard>(kFirstShard, kv, clock, metrics, seed)) {
  scope.spawn(home, shard_->run(scope.token()));
}

Service::~Service() = default;

template <class T>
Task<Result<T>> Service::write(std::function<Result<T>(Books&)> step) {
  Result<T> result;
  LEVEE_CO_TRY(co_await run_on(home_, shard_->submit([&](Books& books) { result = step(books); })));
  co_return result;
}

template <class T>
Task<Result<T>> Service::read(std::function<Result<T>(Reader&)> query) {
  Result<T> result;
  LEVEE_CO_TRY(co_await kv_.read([&](Reader& reader) { result = query(reader); }));
  co_return result;
}

template <class Item, class Outcome>
Task<Result<std::vector<Outcome>>> Service::write_batch(
    std::span<const Item> items, std::vector<Outcome> (*apply)(Books&, std::span<const Item>)) {
  std::vector<Outcome> outcomes;

  while (outcomes.size() < items.size()) {
    const std::span<const Item> slice = first_slice(items.subspan(outcomes.size()));
    Result<std::vector<Outcome>> written =
        co_await write<std::vector<Outcome>>([&](Books& books) { return apply(books, slice); });

    if (written) {
      std::ranges::move(*written, std::back_inserter(outcomes));
    } else if (outcomes.empty()) {
      co_return Failure(written.error());
    } else {
      // Going on would break the order within a key.
      outcomes.resize(outcomes.size() + slice.size(), Failure(written.error()));
      outcomes.resize(items.size(), fail(Code::kUnavailable, "an earlier item has failed"));
    }
  }
  co_return outcomes;
}

Task<Result<std::vector<Result<Enqueued>>>> Service::enqueue(std::vector<NewJob> jobs) {
  LEVEE_CO_TRY(check_batch(jobs));
  co_return co_await write_batch<NewJob>(jobs, enqueue_jobs);
}

Task<Result<std::vector<Job>>> Service::lease(LeaseRequest request, std::stop_token stop) {
  LEVEE_CO_TRY(check(request));

  std::vector<std::string>& functions = request.functions;
  std::ranges::sort(functions);
  functions.erase(std::ranges::unique(functions).begin(), functions.end());

  std::vector<Job> jobs = LEVEE_CO_TRY(co_await run_on(home_, poll(std::move(request), stop)));
  if (stop.stop_requested()) {
    co_await give_back(std::exchange(jobs, {}));
  }
  co_return jobs;
}

Task<Result<std::vector<Job>>> Service::poll(LeaseRequest request, std::stop_token stop) {
  const Time deadline = clock_.now() + request.wait;

  while (!stop.stop_requested()) {
    Grant grant = LEVEE_CO_TRY(co_await write<Grant>([&](Books& books) -> Result<Grant> {
      return stop.stop_requested() ? Grant() : lease_jobs(books, request);
    }));
    if (!grant.jobs.empty()) {
      co_return std::move(grant.jobs);
    }
    if (grant.was_cut_short) {
      continue;
    }

    const Duration left = std::min(deadline - clock_.now(), request.wait);
    if (left <= Duration(0) || !co_await shard_->wait_for_work(request.functions, left, stop)) {
      break;
    }
  }
  co_return std::vector<Job>();
}

Task<> Service::give_back(std::vector<Job> jobs) {
  std::vector<Report> releases;
  releases.reserve(jobs.size());
  for (Job& job : jobs) {
    releases.push_back({std::move(job.lease), Release{}});
  }

  // If this fails, the leases expire.
  std::ignore = co_await report(std::move(releases));
}

Task<Result<std::vector<Result<>>>> Service::report(std::vector<Report> reports) {
  LEVEE_CO_TRY(check_batch(reports));

  std::vector<Verdict> verdicts;
  verdicts.reserve(reports.size());
  for (Report& each : reports) {
    Result<LeaseToken> token = LeaseToken::parse(each.lease);
    if (!token) {
      co_return invalid("jobs[{}]: {}", verdicts.size(), token.error().message);
    }
    verdicts.push_back({std::move(*token), std::move(each.verdict)});
  }
  co_return co_await write_batch<Verdict>(verdicts, apply_verdicts);
}

Task<Result<Job>> Service::cancel(JobName name) {
  LEVEE_CO_TRY(check(name));
  co_return co_await write<Job>([&](Books& books) { return cancel_job(books, name); });
}

Task<Result<std::int64_t>> Service::redrive(RedriveRequest request) {
  LEVEE_CO_TRY(check_name("account", request.account));
  LEVEE_CO_TRY(check(request.filter));
  LEVEE_CO_TRY(check_range("the number of ids", std::ssize(request.ids), 0, kMaxBatch));
  for (const std::string& id : request.ids) {
    LEVEE_CO_TRY(check_name("ids", id));
  }

  RedriveProgress progress;
  while (!progress.is_done) {
    Result<RedriveProgress> further = co_await write<RedriveProgress>(
        [&](Books& books) { return continue_redrive(books, request, progress); });
    if (!further) {
      const Code code = progress.revived > 0 ? Code::kUnknown : further.error().code;
      co_return fail(code, "{}, after {} jobs were redriven", further.error().message,
                     progress.revived);
    }
    progress = std::move(*further);
  }
  co_return progress.revived;
}

Task<Result<Job>> Service::job(JobName name) {
  LEVEE_CO_TRY(check(name));
  co_return co_await read<Job>(
      [&](Reader& reader) { return read_job(reader, name, clock_.now()); });
}

Task<Result<Page<Job>>> Service::jobs(JobQuery query) {
  LEVEE_CO_TRY(check_name("account", query.account));
  LEVEE_CO_TRY(check(query.filter));
  co_return co_await read<Page<Job>>(
      [&](Reader& reader) { return read_jobs(reader, query, clock_.now()); });
}

Task<Result<Account>> Service::account(std::string id) {
  LEVEE_CO_TRY(check_name("account", id));
  co_return co_await read<Account>(
      [&](Reader& reader) { return read_account(reader, id, clock_.now()); });
}

Task<Result<Page<Account>>> Service::accounts(AccountQuery query) {
  co_return co_await read<Page<Account>>(
      [&](Reader& reader) { return read_accounts(reader, query, clock_.now()); });
}

Task<Result<EnvironmentSettings>> Service::environment(std::string account,
                                                       std::string environment) {
  LEVEE_CO_TRY(check_name("account", account));
  LEVEE_CO_TRY(check_name("environment", environment));
  co_return co_await read<EnvironmentSettings>([&](Reader& reader) {
    return load<EnvironmentSettings>(reader, keys::environment_settings(account, environment));
  });
}

Task<Result<FunctionSettings>> Service::function(FunctionPath path) {
  LEVEE_CO_TRY(check(path));
  co_return co_await read<FunctionSettings>(
      [&](Reader& reader) { return read_function_settings(reader, path); });
}

Task<Result<FunctionDefaults>> Service::defaults(std::string function) {
  LEVEE_CO_TRY(check_name("function", function));
  co_return co_await read<FunctionDefaults>(
      [&](Reader& reader) { return load<FunctionDefaults>(reader, keys::defaults(function)); });
}

Task<Result<>> Service::update_account(std::string id, Edit<AccountSettings> edit) {
  LEVEE_CO_TRY(check_name("account", id));
  co_return co_await write<void>([&](Books& books) -> Result<> {
    // Opening an account creates it, which an edit that is refused must not.
    books.save();
    AccountSettings settings = load<AccountRecord>(books.transaction(), keys::account(id)).settings;
    LEVEE_TRY(apply_edit(edit, settings));

    books.account(id).record.settings = settings;
    return {};
  });
}

Task<Result<>> Service::update_environment(std::string account, std::string environment,
                                           Edit<EnvironmentSettings> edit) {
  LEVEE_CO_TRY(check_name("account", account));
  LEVEE_CO_TRY(check_name("environment", environment));
  co_return co_await write<void>([&](Books& books) -> Result<> {
    LEVEE_TRY(edit_record(books, keys::environment_settings(account, environment), edit));
    books.account(account);
    return {};
  });
}

Task<Result<>> Service::update_function(FunctionPath path, Edit<FunctionSettings> edit) {
  LEVEE_CO_TRY(check(path));
  co_return co_await write<void>([&](Books& books) -> Result<> {
    LEVEE_TRY(edit_record(books, keys::function_settings(path), edit));
    books.function(path);  // Opening it has the scanner told.
    return {};
  });
}

Task<Result<>> Service::update_defaults(std::string function, Edit<FunctionDefaults> edit) {
  LEVEE_CO_TRY(check_name("function", function));
  const Result<> result = co_await write<void>(
      [&](Books& books) { return edit_record(books, keys::defaults(function), edit); });

  // Any account may be affected, also by a commit that seemed to fail.
  co_await run_on(home_, rescan_shard(*shard_));
  co_return result;
}

}  // namespace levee::queue
