#include "cli/demo/traffic.h"

#include <array>
#include <condition_variable>
#include <thread>

#include "levee/v1/accounts.pb.h"
#include "levee/v1/messages.pb.h"

namespace levee::cli {
namespace {

using namespace std::chrono_literals;
using DemoMilliseconds = std::chrono::duration<double, std::milli>;

// Names earlier in these lists are picked more often.
constexpr std::array kQuietChannels = {"demo-general", "demo-support", "demo-random",
                                       "demo-design",  "demo-ops",     "demo-music"};
constexpr std::array kQuietAccounts = {"demo-shop", "demo-forum", "demo-school", "demo-clinic"};
constexpr std::array kDemoLines = {
    "The build is green again.",
    "Who is on call this week?",
    "I have pushed a fix, and it needs a second pair of eyes.",
    "Lunch?",
    "The new search is much quicker on my phone.",
    "Notes from this morning: ship on Thursday, and keep the old export for one more month.",
    "Thanks, that worked.",
};

constexpr const char* kDemoFunction = "demo-notify";
constexpr const char* kBrokenFunction = "demo-webhook";

constexpr auto kDemoHistory = std::chrono::days(60);
constexpr auto kDemoJobTime = 20ms;
constexpr auto kDemoLease = 10'000ms;
constexpr int kDemoWorkers = 8;
constexpr int kFloodReaders = 16;
constexpr int kFloodBatch = 250;

template <class Names>
const char* pick_skewed(const Names& names, std::size_t iteration) {
  return names.at(std::min(iteration % names.size(), iteration / names.size() % names.size()));
}

template <class Message>
void write_demo_line(Message& message, const std::string& channel, std::size_t iteration) {
  constexpr std::size_t kAuthors = 12;
  message.set_channel_id(channel);
  message.set_author_id(fmt::format("user-{}", iteration % kAuthors + 1));
  message.set_content(kDemoLines.at(iteration % kDemoLines.size()));
}

v1::NewJob& add_demo_job(v1::EnqueueJobsRequest& request, const char* account, std::size_t user) {
  v1::NewJob& job = *request.add_jobs();
  job.set_account(account);
  job.set_function(kDemoFunction);
  job.set_payload(fmt::format(R"({{"user":{}}})", user));
  return job;
}

template <class Response>
Result<> call_for_effect(client::Client& client, const wire::Proto& request) {
  LEVEE_TRY(client.call<Response>(request));
  return {};
}

}  // namespace

Result<> DemoTraffic::prepare() {
  LEVEE_TRY(import_history());

  v1::UpdateAccountRequest update;
  update.set_account(kQuietAccounts.front());
  update.mutable_settings()->set_weight(2);
  LEVEE_TRY(client_.call<v1::Account>(update));

  return create_dead_jobs();
}

// A message is derived from its time alone, so importing it again changes nothing.
Result<> DemoTraffic::import_history() {
  const auto now = std::chrono::floor<std::chrono::minutes>(std::chrono::system_clock::now());

  std::chrono::minutes gap = 1h;
  for (const char* channel : kQuietChannels) {
    v1::ImportMessagesRequest request;
    const std::int64_t last_iteration = now.time_since_epoch() / gap;
    for (std::int64_t iteration = last_iteration - kDemoHistory / gap; iteration < last_iteration;
         ++iteration) {
      v1::ImportedMessage& message = *request.add_messages();
      write_demo_line(message, channel, iteration);
      wire::set_time(*message.mutable_timestamp(), Time(iteration * gap));
    }

    LEVEE_TRY(client_.call<v1::ImportMessagesResponse>(request));
    gap *= 2;
  }
  return {};
}

Result<> DemoTraffic::create_dead_jobs() {
  constexpr int kDeadJobs = 3;

  v1::EnqueueJobsRequest request;
  for (int number = 1; number <= kDeadJobs; ++number) {
    v1::NewJob& job = add_demo_job(request, kQuietAccounts.at(1), number);
    job.set_function(kBrokenFunction);
    job.set_id(fmt::format("demo-delivery-{}", number));
  }
  LEVEE_TRY(client_.call<v1::EnqueueJobsResponse>(request));

  const v1::LeaseJobsResponse leased = LEVEE_TRY(lease(kBrokenFunction, kDeadJobs, 0));
  v1::FailJobsRequest failures;
  for (const v1::Job& job : leased.jobs()) {
    v1::FailJobsRequest::Item& failure = *failures.add_jobs();
    failure.set_lease(job.lease());
    failure.set_error("failed on purpose by levee demo, so that there is something to redrive");
    failure.set_permanent(true);
  }
  return leased.jobs().empty() ? Result<>()
                               : call_for_effect<v1::ReportResponse>(client_, failures);
}

std::vector<DemoTraffic::ClientLoop> DemoTraffic::client_loops(Flood flood) {
  std::vector<ClientLoop> loops = {
      {&DemoTraffic::chat, 50ms},
      {&DemoTraffic::browse, 10ms},
      {&DemoTraffic::enqueue_quietly, 15ms},
      {&DemoTraffic::work, 0ms, kDemoWorkers},
  };

  if (flood == Flood::kChannel) {
    loops.push_back({&DemoTraffic::announce, 100ms});
    loops.push_back({&DemoTraffic::read_flood, 0ms, kFloodReaders});
  } else if (flood == Flood::kTenant) {
    loops.push_back({&DemoTraffic::enqueue_flood, 100ms});
  }
  return loops;
}

Result<DemoTraffic::Outcome> DemoTraffic::run(Flood flood, Duration length) {
  outcome_ = Outcome();
  failure_.reset();
  std::stop_source stop;

  std::vector<std::jthread> clients;
  for (const ClientLoop& loop : client_loops(flood)) {
    for (int count = 0; count < loop.clients; ++count) {
      clients.emplace_back([this, loop, &stop] { run_client(loop, stop); });
    }
  }

  std::unique_lock lock(mutex_);
  std::condition_variable_any().wait_for(lock, stop.get_token(), length, [] { return false; });
  lock.unlock();

  stop.request_stop();
  clients.clear();
  return failure_ ? Result<Outcome>(Failure(*failure_)) : outcome_;
}

void DemoTraffic::run_client(const ClientLoop& loop, std::stop_source& stop) {
  for (std::size_t iteration = 0; !stop.stop_requested(); ++iteration) {
    // A flood must expect to be shed, so that is not a failure.
    const Result<> result = (this->*loop.step)(iteration);
    if (!result && result.error().code != Code::kResourceExhausted && stop.request_stop()) {
      failure_ = result.error();
    }
    std::this_thread::sleep_for(loop.pause);
  }
}

Result<> DemoTraffic::drain() {
  constexpr int kAtOnce = 1000;

  while (true) {
    const v1::LeaseJobsResponse leased = LEVEE_TRY(lease(kDemoFunction, kAtOnce, 0));
    if (leased.jobs().empty()) {
      return {};
    }
    LEVEE_TRY(complete(leased));
  }
}

Result<> DemoTraffic::chat(std::size_t iteration) {
  return send(pick_skewed(kQuietChannels, iteration), iteration);
}

Result<> DemoTraffic::browse(std::size_t iteration) {
  const auto start = std::chrono::steady_clock::now();
  LEVEE_TRY(read(pick_skewed(kQuietChannels, iteration)));
  const DemoMilliseconds taken = std::chrono::steady_clock::now() - start;

  const std::scoped_lock lock(mutex_);
  outcome_.quiet_read_ms.push_back(taken.count());
  return {};
}

Result<> DemoTraffic::enqueue_quietly(std::size_t iteration) {
  v1::EnqueueJobsRequest request;
  add_demo_job(request, pick_skewed(kQuietAccounts, iteration), iteration);
  return call_for_effect<v1::EnqueueJobsResponse>(client_, request);
}

Result<> DemoTraffic::work(std::size_t /*iteration*/) {
  constexpr int kWaitMs = 200;
  const v1::LeaseJobsResponse leased = LEVEE_TRY(lease(kDemoFunction, 1, kWaitMs));
  if (leased.jobs().empty()) {
    return {};
  }

  // Both times are the server's, so its clock needn't agree with this one.
  const v1::Job& job = leased.jobs(0);
  const Time granted = LEVEE_TRY(wire::to_time("lease", job.lease_expires_at())) - kDemoLease;
  const DemoMilliseconds waited = granted - LEVEE_TRY(wire::to_time("run_at", job.run_at()));

  std::this_thread::sleep_for(kDemoJobTime);
  LEVEE_TRY(complete(leased));

  const std::scoped_lock lock(mutex_);
  if (job.account() == kFloodingAccount) {
    ++outcome_.flood_jobs_done;
  } else {
    outcome_.quiet_wait_ms.push_back(waited.count());
  }
  return {};
}

Result<> DemoTraffic::announce(std::size_t iteration) {
  return send(kFloodedChannel, iteration);
}

Result<> DemoTraffic::read_flood(std::size_t /*iteration*/) {
  LEVEE_TRY(read(kFloodedChannel));

  const std::scoped_lock lock(mutex_);
  ++outcome_.flood_reads;
  return {};
}

Result<> DemoTraffic::enqueue_flood(std::size_t iteration) {
  v1::EnqueueJobsRequest request;
  for (int index = 0; index < kFloodBatch; ++index) {
    add_demo_job(request, kFloodingAccount, iteration * kFloodBatch + index);
  }
  LEVEE_TRY(client_.call<v1::EnqueueJobsResponse>(request));

  const std::scoped_lock lock(mutex_);
  outcome_.flood_jobs += kFloodBatch;
  return {};
}

Result<> DemoTraffic::send(const std::string& channel, std::size_t iteration) {
  v1::SendMessageRequest request;
  write_demo_line(request, channel, iteration);
  return call_for_effect<v1::Message>(client_, request);
}

Result<> DemoTraffic::read(const std::string& channel) {
  v1::ListMessagesRequest request;
  request.set_channel_id(channel);
  return call_for_effect<v1::ListMessagesResponse>(client_, request);
}

Result<v1::LeaseJobsResponse> DemoTraffic::lease(const char* function, int max_jobs, int wait_ms) {
  v1::LeaseJobsRequest request;
  request.add_functions(function);
  request.set_max_jobs(max_jobs);
  request.set_lease_ms(kDemoLease.count());
  request.set_wait_ms(wait_ms);
  return client_.call<v1::LeaseJobsResponse>(request);
}

Result<> DemoTraffic::complete(const v1::LeaseJobsResponse& leased) {
  v1::CompleteJobsRequest request;
  for (const v1::Job& job : leased.jobs()) {
    request.add_jobs()->set_lease(job.lease());
  }
  return call_for_effect<v1::ReportResponse>(client_, request);
}

}  // namespace levee::cli
