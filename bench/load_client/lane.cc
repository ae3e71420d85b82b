#include "lane.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include <fmt/format.h>
#include <sys/epoll.h>

namespace levee::bench {
namespace {

constexpr std::chrono::milliseconds kPauseAfterFailure(50);

Stopwatch::time_point after(Stopwatch::time_point start, Seconds delay) {
  return start + std::chrono::duration_cast<Stopwatch::duration>(delay);
}

std::string in_hex(std::string_view text) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string hex;
  for (const unsigned char byte : text) {
    hex += kDigits[byte / 16];
    hex += kDigits[byte % 16];
  }
  return hex;
}

}  // namespace

Lane::Lane(LanePlan plan, int epoll)
    : plan_(std::move(plan)), epoll_(epoll), is_long_poll_(plan_.make_protocol()->is_long_poll()) {
  for (int count = 0; count < plan_.connections; ++count) {
    Slot& slot = slots_.emplace_back(*this);
    connect(slot);
    idle_.push_back(&slot);
  }
}

void Lane::connect(Slot& slot) {
  slot.connection.emplace(plan_.port, plan_.make_protocol(), plan_.greetings);
  slot.awaits_room = false;

  epoll_event interest = {.events = EPOLLIN, .data = {.ptr = &slot}};
  epoll_ctl(epoll_, EPOLL_CTL_ADD, slot.connection->descriptor(), &interest);
}

void Lane::watch_for_room(Slot& slot) {
  if (slot.awaits_room == slot.connection->has_unsent_output()) {
    return;
  }
  slot.awaits_room = !slot.awaits_room;

  const std::uint32_t events = slot.awaits_room ? EPOLLIN | EPOLLOUT : EPOLLIN;
  epoll_event interest = {.events = events, .data = {.ptr = &slot}};
  epoll_ctl(epoll_, EPOLL_CTL_MOD, slot.connection->descriptor(), &interest);
}

void Lane::start_run(Seconds length, double rate) {
  start_ = Stopwatch::now();
  end_ = after(start_, length);
  rate_ = rate;
  stats_ = {.last_answer = end_};
}

std::optional<Stopwatch::time_point> Lane::next_due() const {
  if (rate_ == 0) {
    return std::nullopt;
  }

  const Stopwatch::time_point due =
      std::isinf(rate_) ? Stopwatch::now() : after(start_, Seconds(stats_.begun / rate_));
  return due < end_ || is_long_poll_ ? std::optional(due) : std::nullopt;
}

Stopwatch::time_point Lane::next_turn() const {
  constexpr Stopwatch::time_point kNever = Stopwatch::time_point::max();
  return std::min(idle_.empty() ? kNever : next_due().value_or(kNever),
                  pauses_.empty() ? kNever : pauses_.front().end);
}

void Lane::begin_due_requests() {
  while (!pauses_.empty() && pauses_.front().end <= Stopwatch::now()) {
    idle_.push_back(pauses_.front().slot);
    pauses_.pop_front();
  }

  while (!idle_.empty()) {
    const std::optional<Stopwatch::time_point> due = next_due();
    if (!due || *due > Stopwatch::now()) {
      return;
    }

    Slot& slot = *idle_.back();
    idle_.pop_back();
    ++stats_.begun;

    slot.is_busy = true;
    slot.due = *due;
    slot.request = next_request_++ % plan_.requests.size();
    try {
      slot.connection->begin(plan_.requests[slot.request]);
    } catch (const std::runtime_error& error) {
      fail(slot, error.what());
      connect(slot);
    }
    watch_for_room(slot);
  }
}

void Lane::on_ready(Slot& slot, std::uint32_t epoll_events) {
  try {
    if (epoll_events == EPOLLOUT) {
      slot.connection->flush();
    } else {
      receive(slot);
    }
  } catch (const std::runtime_error& error) {
    fail(slot, error.what());
    connect(slot);
  }

  watch_for_room(slot);
  begin_due_requests();
}

void Lane::receive(Slot& slot) {
  const ParseResult reply = slot.connection->receive();
  if (reply.answer) {
    succeed(slot, *reply.answer, reply.items);
  } else if (reply.error) {
    fail(slot, *reply.error);

    // The server didn't wait for the whole request, so it won't read the rest.
    if (slot.connection->has_unsent_output()) {
      connect(slot);
    }
  }
}

void Lane::succeed(Slot& slot, std::string_view answer, std::size_t items) {
  if (!std::exchange(slot.is_busy, false)) {
    return;
  }
  idle_.push_back(&slot);

  const Stopwatch::time_point now = Stopwatch::now();
  stats_.items += items;
  stats_.latencies_ms.push_back(std::chrono::duration<float, std::milli>(now - slot.due).count());
  stats_.last_answer = std::max(stats_.last_answer, now);

  if (now - stats_.last_sample >= plan_.sample_spacing) {
    stats_.last_sample = now;
    stats_.samples.push_back({slot.request, slot.due, now, std::string(answer)});
  }
}

// A server may close an idle connection, and that is no failure.
void Lane::fail(Slot& slot, std::string_view cause) {
  if (!std::exchange(slot.is_busy, false)) {
    return;
  }
  pauses_.push_back({&slot, Stopwatch::now() + kPauseAfterFailure});

  if (stats_.failures++ == 0) {
    stats_.first_failure = cause;
  }
}

bool Lane::has_finished() const {
  const bool is_done = idle_.size() + pauses_.size() == slots_.size() && !next_due();
  return (is_done || is_long_poll_) && Stopwatch::now() >= end_;
}

std::string Lane::report() {
  std::vector<float>& latencies = stats_.latencies_ms;
  std::ranges::sort(latencies);
  const auto percentile = [&latencies](double share) {
    return latencies.empty() ? 0 : latencies[share * latencies.size()];
  };

  std::vector<std::string> samples;
  samples.reserve(stats_.samples.size());
  for (const Sample& sample : stats_.samples) {
    samples.push_back(fmt::format(
        R"([{}, {}, {}, "{}"])", sample.request, Seconds(sample.due.time_since_epoch()).count(),
        Seconds(sample.answered.time_since_epoch()).count(), in_hex(sample.answer)));
  }

  return fmt::format(R"({{"count": {}, "items": {}, "seconds": {}, "p50_ms": {}, "p99_ms": {}, )"
                     R"("failures": {}, "first_failure": "{}", "samples": [{}]}})",
                     latencies.size(), stats_.items, Seconds(stats_.last_answer - start_).count(),
                     percentile(0.5), percentile(0.99), stats_.failures,
                     in_hex(stats_.first_failure), fmt::join(samples, ", "));
}

}  // namespace levee::bench
