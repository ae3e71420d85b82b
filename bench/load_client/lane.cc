#include "lane.h"

#include <algorithm>
#include <cmath>
#include <span>

#include <fmt/format.h>
#include <sys/epoll.h>

namespace levee::bench {
namespace {

constexpr std::chrono::milliseconds kSampleSpacing(50);

Stopwatch::time_point after(Stopwatch::time_point start, Seconds delay) {
  return start + std::chrono::duration_cast<Stopwatch::duration>(delay);
}

}  // namespace

Lane::Lane(LanePlan plan, int epoll) : plan_(std::move(plan)) {
  for (int count = 0; count < plan_.connections; ++count) {
    Slot& slot = slots_.emplace_back(*this, plan_);
    idle_.push_back(&slot);

    for (const std::string& greeting : plan_.greetings) {
      slot.connection.begin(greeting);
      while (!slot.connection.receive()) {
      }
    }

    epoll_event interest = {.events = EPOLLIN, .data = {.ptr = &slot}};
    epoll_ctl(epoll, EPOLL_CTL_ADD, slot.connection.descriptor(), &interest);
  }
}

void Lane::start_run(Seconds length, double rate) {
  start_ = Stopwatch::now();
  end_ = after(start_, length);
  rate_ = rate;
  stats_ = {.last_answer = end_};
}

Stopwatch::time_point Lane::next_due() const {
  if (rate_ == 0) {
    return end_;
  }
  return std::isinf(rate_) ? Stopwatch::now() : after(start_, Seconds(stats_.begun / rate_));
}

void Lane::begin_due_requests() {
  while (!idle_.empty()) {
    const Stopwatch::time_point due = next_due();
    if (due >= end_ || due > Stopwatch::now()) {
      return;
    }

    Slot& slot = *idle_.back();
    idle_.pop_back();
    ++stats_.begun;

    slot.due = due;
    slot.request = next_request_++ % plan_.requests.size();
    slot.connection.begin(plan_.requests[slot.request]);
  }
}

void Lane::on_readable(Slot& slot) {
  const std::optional<std::string_view> answer = slot.connection.receive();
  if (!answer) {
    return;
  }

  const Stopwatch::time_point now = Stopwatch::now();
  stats_.latencies_ms.push_back(std::chrono::duration<float, std::milli>(now - slot.due).count());
  stats_.last_answer = std::max(stats_.last_answer, now);

  if (now >= stats_.last_sample + kSampleSpacing) {
    stats_.answers_by_request.emplace_back(slot.request, *answer);
    stats_.last_sample = now;
  }

  idle_.push_back(&slot);
  begin_due_requests();
}

bool Lane::has_finished() const {
  return idle_.size() == slots_.size() && next_due() >= end_;
}

std::string Lane::report() {
  std::vector<float>& latencies = stats_.latencies_ms;
  std::ranges::sort(latencies);
  const auto percentile = [&latencies](double share) {
    return latencies.empty() ? 0 : latencies[share * latencies.size()];
  };

  std::vector<std::string> samples;
  for (const auto& [request, answer] : stats_.answers_by_request) {
    const std::span bytes(reinterpret_cast<const unsigned char*>(answer.data()), answer.size());
    samples.push_back(fmt::format(R"([{}, "{:02x}"])", request, fmt::join(bytes, "")));
  }

  return fmt::format(
      R"({{"count": {}, "seconds": {}, "p50_ms": {}, "p99_ms": {}, "samples": [{}]}})",
      latencies.size(), Seconds(stats_.last_answer - start_).count(), percentile(0.5),
      percentile(0.99), fmt::join(samples, ", "));
}

}  // namespace levee::bench
