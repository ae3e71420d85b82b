// The one client that drives Levee and its peers, each in its own protocol. bench/load.py runs it.
//
//   levee_load_client (PROTOCOL PORT CONNECTIONS SAMPLE_SECONDS GREETINGS_FILE REQUESTS_FILE)...
//
// Each six arguments make a lane. In the files, a request follows its length, which is a line of
// text. Once it is connected, it prints an empty line. Then each line of input, "WAIT SECONDS
// RATE..." with a rate for each lane, starts a run, and is answered by a line of JSON. WAIT is
// `spin` or `sleep`. A client that spins takes a whole core, but its own waking isn't timed as the
// server's delay.
//
//   levee_load_client fan-out PORT LISTENERS LISTEN_REQUEST SEND_REQUEST
//
// This form drives a FanOut in the same way. Its lines of input are "SECONDS RATE WINDOW".

#include <algorithm>
#include <array>
#include <fstream>
#include <iostream>
#include <map>
#include <span>
#include <sstream>

#include <fmt/format.h>
#include <sys/epoll.h>

#include "fan_out.h"
#include "lane.h"

namespace levee::bench {
namespace {

constexpr std::size_t kArgumentsPerLane = 6;
constexpr std::chrono::seconds kLongestOverrun(60);
constexpr std::chrono::milliseconds kLongestSleep(10);

std::vector<std::string> read_requests(const char* path) {
  std::ifstream file(path, std::ios::binary);
  std::vector<std::string> requests;
  for (std::string length; std::getline(file, length);) {
    std::string& request = requests.emplace_back(std::stoul(length), '\0');
    file.read(request.data(), std::ssize(request));
  }
  return requests;
}

LanePlan read_plan(std::span<char*> arguments) {
  const std::map<std::string_view, std::unique_ptr<Protocol> (*)()> protocols = {
      {"http", http_protocol},
      {"grpc", grpc_protocol},
      {"postgres", postgres_protocol},
      {"redis", redis_protocol},
      {"http-batch", http_batch_protocol},
      {"grpc-batch", grpc_batch_protocol},
      {"http-worker", http_worker_protocol},
      {"grpc-worker", grpc_worker_protocol},
      {"http-follower", http_follower_protocol},
      {"grpc-follower", grpc_follower_protocol},
      {"levee-job", levee_job_protocol},
      {"levee-batch", levee_batch_protocol},
      {"beanstalkd-job", beanstalkd_job_protocol},
  };
  return {
      .make_protocol = protocols.at(arguments[0]),
      .port = std::stoi(arguments[1]),
      .connections = std::stoi(arguments[2]),
      .sample_spacing = Seconds(std::stod(arguments[3])),
      .greetings = read_requests(arguments[4]),
      .requests = read_requests(arguments[5]),
  };
}

timespec time_to_sleep(const std::deque<Lane>& lanes) {
  const Stopwatch::time_point now = Stopwatch::now();
  Stopwatch::time_point waking = now + kLongestSleep;
  for (const Lane& lane : lanes) {
    waking = std::min(waking, lane.next_turn());
  }
  return {.tv_nsec = std::chrono::nanoseconds(std::max(waking, now) - now).count()};
}

void run_to_end(std::deque<Lane>& lanes, int epoll, bool spins, Seconds length) {
  const auto deadline = Stopwatch::now() + length + kLongestOverrun;
  std::array<epoll_event, 256> events;

  while (!std::ranges::all_of(lanes, &Lane::has_finished)) {
    if (Stopwatch::now() > deadline) {
      throw std::runtime_error("the server fell a minute behind");
    }
    std::ranges::for_each(lanes, &Lane::begin_due_requests);

    const timespec wait = spins ? timespec{} : time_to_sleep(lanes);
    const int ready = epoll_pwait2(epoll, events.data(), events.size(), &wait, nullptr);
    for (const epoll_event& event : std::span(events).first(std::max(ready, 0))) {
      Lane::Slot& slot = *static_cast<Lane::Slot*>(event.data.ptr);
      slot.lane.on_ready(slot, event.events);
    }
  }
}

std::string run(std::deque<Lane>& lanes, int epoll, const std::string& command) {
  std::istringstream words(command);
  const auto next_word = [&words] {
    std::string word;
    words >> word;
    return word;
  };

  const bool spins = next_word() == "spin";
  const Seconds length(std::stod(next_word()));
  for (Lane& lane : lanes) {
    lane.start_run(length, std::stod(next_word()));
  }
  run_to_end(lanes, epoll, spins, length);

  std::vector<std::string> reports(lanes.size());
  std::ranges::transform(lanes, reports.begin(), &Lane::report);
  return fmt::format("[{}]", fmt::join(reports, ", "));
}

void drive_lanes(std::span<char*> arguments) {
  const int epoll = epoll_create1(0);
  std::deque<Lane> lanes;
  for (; arguments.size() >= kArgumentsPerLane; arguments = arguments.subspan(kArgumentsPerLane)) {
    lanes.emplace_back(read_plan(arguments), epoll);
  }

  std::cout << std::unitbuf << '\n';
  for (std::string command; std::getline(std::cin, command);) {
    std::cout << run(lanes, epoll, command) << '\n';
  }
}

void drive_fan_out(std::span<char*> arguments) {
  FanOut fan_out({
      .port = std::stoi(arguments[0]),
      .listeners = std::stoul(arguments[1]),
      .listen_request = arguments[2],
      .send_request = arguments[3],
  });

  std::cout << std::unitbuf << '\n';
  for (std::string seconds, rate, window; std::cin >> seconds >> rate >> window;) {
    const Seconds length(std::stod(seconds));
    std::cout << fan_out.run(length, std::stod(rate), std::stoul(window)) << '\n';
  }
}

void run_commands(std::span<char*> arguments) {
  constexpr std::size_t kFanOutArguments = 5;
  if (arguments.size() == kFanOutArguments && std::string_view(arguments[0]) == "fan-out") {
    drive_fan_out(arguments.subspan(1));
  } else {
    drive_lanes(arguments);
  }
}

}  // namespace
}  // namespace levee::bench

int main(int count, char** arguments) {
  try {
    levee::bench::run_commands(std::span(arguments, count).subspan(1));
    return 0;
  } catch (const std::exception& error) {
    std::cerr << "levee_load_client: " << error.what() << '\n';
    return 1;
  }
}
