// The one client that drives Levee and its peers, each in its own protocol. bench/load.py runs it.
//
//   levee_load_client (PROTOCOL PORT CONNECTIONS GREETINGS_FILE REQUESTS_FILE)...
//
// Each five arguments make a lane. In the files, a request follows its length, which is a line of
// text. Once it is connected, it prints an empty line. Then each line of input, "SECONDS RATE..."
// with a rate for each lane, starts a run, and is answered by a line of JSON.

#include <algorithm>
#include <array>
#include <cmath>
#include <fstream>
#include <iostream>
#include <map>
#include <span>
#include <sstream>

#include <fmt/format.h>
#include <sys/epoll.h>

#include "lane.h"

namespace levee::bench {
namespace {

constexpr std::size_t kArgumentsPerLane = 5;
constexpr std::chrono::seconds kLongestOverrun(60);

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
      {"levee-job", levee_job_protocol},
      {"levee-batch", levee_batch_protocol},
      {"beanstalkd-job", beanstalkd_job_protocol},
  };
  return {
      .make_protocol = protocols.at(arguments[0]),
      .port = std::stoi(arguments[1]),
      .connections = std::stoi(arguments[2]),
      .greetings = read_requests(arguments[3]),
      .requests = read_requests(arguments[4]),
  };
}

void run_to_end(std::deque<Lane>& lanes, int epoll, int wait_ms, Seconds length) {
  const auto deadline = Stopwatch::now() + length + kLongestOverrun;
  std::array<epoll_event, 256> events;

  while (!std::ranges::all_of(lanes, &Lane::has_finished)) {
    if (Stopwatch::now() > deadline) {
      throw std::runtime_error("the server fell a minute behind");
    }
    std::ranges::for_each(lanes, &Lane::begin_due_requests);

    const int ready = epoll_wait(epoll, events.data(), events.size(), wait_ms);
    for (const epoll_event& event : std::span(events).first(std::max(ready, 0))) {
      Lane::Slot& slot = *static_cast<Lane::Slot*>(event.data.ptr);
      slot.lane.on_readable(slot);
    }
  }
}

std::string run(std::deque<Lane>& lanes, int epoll, const std::string& command) {
  std::istringstream words(command);
  const auto next_number = [&words] {
    std::string word;
    words >> word;
    return std::stod(word);
  };

  const Seconds length(next_number());
  bool is_closed_loop = false;
  for (Lane& lane : lanes) {
    const double rate = next_number();
    is_closed_loop |= std::isinf(rate);
    lane.start_run(length, rate);
  }

  // At fixed rates it never sleeps, so that its own waking isn't timed as the server's delay.
  run_to_end(lanes, epoll, is_closed_loop ? 1 : 0, length);

  std::vector<std::string> reports(lanes.size());
  std::ranges::transform(lanes, reports.begin(), &Lane::report);
  return fmt::format("[{}]", fmt::join(reports, ", "));
}

void run_commands(std::span<char*> arguments) {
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
