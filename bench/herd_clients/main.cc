// The clients of `./x bench herd`. The same ones run through Levee or straight against its
// database:
//
//   levee_herd_clients (cql://NODES/KEYSPACE | HOST:PORT[,HOST:PORT...]) SECONDS READERS QUIET_RATE
//
// READERS each ask for the hot channel's newest page as fast as they can. Beside them, at steady
// rates, the hot channel is written and quiet channels are read. The outcome is one line of JSON.

#include <algorithm>

#include "base/clock.h"
#include "base/loop.h"
#include "targets.h"

namespace levee::bench {
namespace {

using Stopwatch = std::chrono::steady_clock;

constexpr std::string_view kHotChannel = "hot";
constexpr int kQuietChannels = 500;
constexpr int kWritesPerSecond = 100;

struct RequestStats {
  std::vector<double> latencies_ms;
  std::size_t failures = 0;

  std::string json() {
    std::ranges::sort(latencies_ms);
    const auto percentile = [this](double share) {
      return latencies_ms.empty() ? 0 : latencies_ms[share * latencies_ms.size()];
    };
    return fmt::format(R"({{"count": {}, "failures": {}, "p50_ms": {}, "p99_ms": {}}})",
                       latencies_ms.size(), failures, percentile(0.5), percentile(0.99));
  }
};

// A failure's time counts too, or a timeout would improve the percentiles.
Task<> time_request(Task<bool> request, RequestStats& stats) {
  const Stopwatch::time_point start = Stopwatch::now();
  stats.failures += co_await std::move(request) ? 0 : 1;

  const std::chrono::duration<double, std::milli> elapsed = Stopwatch::now() - start;
  stats.latencies_ms.push_back(elapsed.count());
}

Task<> read_in_closed_loop(Target& target, Stopwatch::time_point end, RequestStats& stats) {
  while (Stopwatch::now() < end) {
    co_await time_request(target.read_page(std::string(kHotChannel)), stats);
  }
}

// The steady load is open loop: each request starts at its own time, however slow earlier ones are.
Task<> request_after(Duration delay, Task<bool> request, RequestStats& stats) {
  co_await SystemClock().sleep(delay);
  co_await time_request(std::move(request), stats);
}

int run_herd(std::string_view where, int seconds, int readers, int quiet_rate) {
  Loops loops(2);
  Loop& herd_loop = loops.at(0);
  Loop& steady_loop = loops.at(1);
  const Targets targets = make_targets(where, herd_loop);

  RequestStats hot;
  RequestStats quiet;
  RequestStats writes;
  const Stopwatch::time_point start = Stopwatch::now();
  const Duration second = std::chrono::seconds(1);

  std::vector<Task<>> herd;
  herd.reserve(readers);
  for (int reader = 0; reader < readers; ++reader) {
    herd.push_back(read_in_closed_loop(*targets.herd, start + seconds * second, hot));
  }

  std::vector<Task<>> steady;
  steady.reserve(seconds * (kWritesPerSecond + quiet_rate));
  for (int index = 0; index < seconds * kWritesPerSecond; ++index) {
    steady.push_back(request_after(index * second / kWritesPerSecond,
                                   targets.steady->send(std::string(kHotChannel)), writes));
  }
  for (int index = 0; index < seconds * quiet_rate; ++index) {
    const std::string channel = fmt::format("quiet-{}", index % kQuietChannels);
    steady.push_back(
        request_after(index * second / quiet_rate, targets.steady->read_page(channel), quiet));
  }

  std::jthread steady_thread([&] { block_on(steady_loop, run_all(std::move(steady))); });
  block_on(herd_loop, run_all(std::move(herd)));
  const std::chrono::duration<double> elapsed = Stopwatch::now() - start;
  steady_thread.join();

  fmt::print(R"({{"seconds": {}, "hot": {}, "quiet": {}, "writes": {}}})"
             "\n",
             elapsed.count(), hot.json(), quiet.json(), writes.json());
  return 0;
}

}  // namespace
}  // namespace levee::bench

int main(int count, char** arguments) {
  LEVEE_CHECK(count == 5);
  return levee::bench::run_herd(arguments[1], std::stoi(arguments[2]), std::stoi(arguments[3]),
                                std::stoi(arguments[4]));
}
