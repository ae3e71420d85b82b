#include "fan_out.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <utility>

#include <fmt/format.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "event_stream.h"

namespace levee::bench {
namespace {

constexpr std::string_view kNumberMark = "seq=";
constexpr std::size_t kNumberDigits = 9;
constexpr std::chrono::seconds kLongestDrain(30);

// Reorders the values. Gives 0 if there are none.
float quantile_of(std::vector<float>& values, double share) {
  if (values.empty()) {
    return 0;
  }
  const auto place = values.begin() + static_cast<std::ptrdiff_t>(share * values.size());
  std::ranges::nth_element(values, place);
  return *place;
}

}  // namespace

FanOut::FanOut(FanOutPlan plan)
    : plan_(std::move(plan)),
      epoll_(epoll_create1(0)),
      sender_(plan_.port, http_protocol(), {}),
      next_numbers_(plan_.listeners) {
  watch(sender_);
  for (std::size_t listener = 0; listener < plan_.listeners; ++listener) {
    const auto on_data = [this, listener](std::string_view data) { deliver(listener, data); };
    watch(listeners_.emplace_back(plan_.port, event_stream_protocol(on_data),
                                  std::span(&plan_.listen_request, 1)));
  }
}

FanOut::~FanOut() {
  close(epoll_);
}

std::string FanOut::run(Seconds length, double rate, std::size_t window) {
  const Stopwatch::time_point start = Stopwatch::now();
  const auto after = [start](Seconds time) {
    return start + std::chrono::duration_cast<Stopwatch::duration>(time);
  };
  const Stopwatch::time_point end = after(length);
  const Stopwatch::time_point deadline = end + kLongestDrain;
  const bool is_paced = std::isfinite(rate);
  deliveries_ = 0;
  latencies_ms_.clear();

  for (std::size_t sent = 0;;) {
    const Stopwatch::time_point now = Stopwatch::now();
    const Stopwatch::time_point due = is_paced ? after(Seconds(sent / rate)) : now;
    if (due >= end && in_flight_.empty() && !awaits_reply_) {
      break;
    }
    if (now > deadline) {
      throw std::runtime_error(fmt::format("message {} is overdue", oldest_number_));
    }

    const bool may_send = due < end && in_flight_.size() < window && !awaits_reply_;
    if (may_send && due <= now) {
      send(is_paced ? std::optional(due) : std::nullopt);
      ++sent;
    } else {
      receive_until(may_send ? due : deadline);
    }
  }

  const Seconds elapsed = Stopwatch::now() - start;
  return fmt::format(R"({{"count": {}, "seconds": {}, "p50_ms": {}, "p99_ms": {}}})", deliveries_,
                     elapsed.count(), quantile_of(latencies_ms_, 0.5),
                     quantile_of(latencies_ms_, 0.99));
}

void FanOut::watch(Connection& connection) const {
  epoll_event interest = {.events = EPOLLIN, .data = {.ptr = &connection}};
  epoll_ctl(epoll_, EPOLL_CTL_ADD, connection.descriptor(), &interest);
}

void FanOut::send(std::optional<Stopwatch::time_point> due) {
  const std::size_t number = oldest_number_ + in_flight_.size();
  std::string& request = plan_.send_request;
  request.replace(request.find(kNumberMark) + kNumberMark.size(), kNumberDigits,
                  fmt::format("{:0{}}", number, kNumberDigits));

  in_flight_.push_back({.due = due, .listeners_left = listeners_.size()});
  awaits_reply_ = true;
  sender_.begin(request);
}

// Returns earlier if anything arrives.
void FanOut::receive_until(Stopwatch::time_point waking) {
  const std::chrono::nanoseconds left = std::max(waking - Stopwatch::now(), {});
  const auto seconds = std::chrono::floor<std::chrono::seconds>(left);
  const timespec wait = {.tv_sec = seconds.count(), .tv_nsec = (left - seconds).count()};

  std::array<epoll_event, 256> events;
  const int ready = epoll_pwait2(epoll_, events.data(), events.size(), &wait, nullptr);
  for (const epoll_event& event : std::span(events).first(std::max(ready, 0))) {
    if (event.data.ptr != &sender_) {
      static_cast<Connection*>(event.data.ptr)->receive();
    }
  }

  // The reply is read out of turn, or each send would wait for a pass over all the listeners.
  const ParseResult reply = sender_.receive();
  expect_reply(!reply.error, reply.error.value_or(""));
  if (reply.answer) {
    awaits_reply_ = false;
  }
}

void FanOut::deliver(std::size_t listener, std::string_view data) {
  const std::size_t mark = data.find(kNumberMark);
  if (mark == std::string_view::npos) {
    return;  // Not a message. If it stands in place of one, the next number shows that.
  }

  std::size_t number = 0;
  const std::string_view digits = data.substr(mark + kNumberMark.size());
  expect_reply(std::from_chars(digits.begin(), digits.end(), number).ec == std::errc(), data);
  if (number != next_numbers_[listener]) {
    throw std::runtime_error(fmt::format("listener {} got message {} instead of {}", listener,
                                         number, next_numbers_[listener]));
  }
  ++next_numbers_[listener];
  ++deliveries_;

  Message& message = in_flight_.at(number - oldest_number_);
  if (message.due) {
    const std::chrono::duration<float, std::milli> latency = Stopwatch::now() - *message.due;
    latencies_ms_.push_back(latency.count());
  }

  // Listeners get messages in order, so one that has reached them all is the oldest.
  --message.listeners_left;
  if (message.listeners_left == 0) {
    in_flight_.pop_front();
    ++oldest_number_;
  }
}

}  // namespace levee::bench
