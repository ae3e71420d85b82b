#include "queue/testing/simulation/workload.h"

namespace levee::queue::simulation {
namespace {

using namespace std::chrono_literals;

// Events are numbered in their payloads. The job that an event's reply names runs with that event
// or a later one, so the last is never lost.
class DebouncedEvents final : public Workload {
 public:
  using Workload::Workload;

  std::vector<std::string> functions() const override { return {"debounced"}; }

  Task<> run() override {
    for (int number = 0; number < kEvents; ++number) {
      NewJob job = job_for(kFree, "debounced", "", fmt::format("event {}", number));
      job.payload.bytes = std::to_string(number) + std::string(world_.one_in(4) ? 2000 : 0, ' ');
      job.debounce = Debounce{.key = "document", .period = 800ms, .max_wait = 2s};

      const Enqueued reply = (co_await world_.enqueue({job})).front();
      last_events_[reply.id] = number;
      world_.tally["events debounced"] += reply.id != job.id;
      co_await (world_.one_in(4) ? world_.pause(2s) : world_.cluster.sleep(world_.below(300ms)));
    }
  }

  Task<> finish() override {
    EXPECT_EQ(delivered_events_, last_events_);
    co_return;
  }

  void note_delivery(const Job& job) override {
    const int number = std::stoi(job.payload.bytes);
    EXPECT_EQ(delivered_events_.try_emplace(job.id, number).first->second, number)
        << job.id << " has changed since it started";
  }

 private:
  static constexpr int kEvents = 12;

  // By the ID of a job.
  std::map<std::string, int> last_events_;
  std::map<std::string, int> delivered_events_;
};

}  // namespace

std::unique_ptr<Workload> make_debounce(World& world) {
  return std::make_unique<DebouncedEvents>(world);
}

}  // namespace levee::queue::simulation
