#pragma once

#include <cstdint>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "client/client.h"
#include "levee/v1/jobs.pb.h"

namespace levee::cli {

// Simulates the users, tenants and workers of a small chat product. Every name that it uses starts
// with "demo-", and its workers lease no other jobs.
class DemoTraffic {
 public:
  enum class Flood { kNone, kChannel, kTenant };

  // What its clients saw.
  struct Outcome {
    std::vector<double> quiet_read_ms;
    std::vector<double> quiet_wait_ms;
    std::int64_t flood_reads = 0;
    std::int64_t flood_jobs = 0;
    std::int64_t flood_jobs_done = 0;
  };

  static constexpr const char* kFloodedChannel = "demo-announcements";
  static constexpr const char* kFloodingAccount = "demo-importer";

  explicit DemoTraffic(client::Client& client) : client_(client) {}

  // Gives the channels two months of history, and the tenants weights and a few dead jobs. A second
  // run adds only what is missing.
  Result<> prepare();

  // Blocks for `length`, or until the first failure.
  Result<Outcome> run(Flood flood, Duration length);

  // Completes the jobs that are left.
  Result<> drain();

 private:
  // A step that each of `clients` threads repeats, with a pause in between.
  struct ClientLoop {
    Result<> (DemoTraffic::*step)(std::size_t iteration);
    Duration pause;
    int clients = 1;
  };

  static std::vector<ClientLoop> client_loops(Flood flood);
  void run_client(const ClientLoop& loop, std::stop_source& stop);

  Result<> import_history();
  Result<> create_dead_jobs();

  Result<> chat(std::size_t iteration);
  Result<> browse(std::size_t iteration);
  Result<> enqueue_quietly(std::size_t iteration);
  Result<> work(std::size_t iteration);
  Result<> announce(std::size_t iteration);
  Result<> read_flood(std::size_t iteration);
  Result<> enqueue_flood(std::size_t iteration);

  Result<> send(const std::string& channel, std::size_t iteration);
  Result<> read(const std::string& channel);
  Result<v1::LeaseJobsResponse> lease(const char* function, int max_jobs, int wait_ms);
  Result<> complete(const v1::LeaseJobsResponse& leased);

  client::Client& client_;

  std::mutex mutex_;
  Outcome outcome_;
  std::optional<Error> failure_;  // Set only by the client that stops the others.
};

}  // namespace levee::cli
