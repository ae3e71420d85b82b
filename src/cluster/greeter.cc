#include "cluster/greeter.h"

namespace levee::cluster {
namespace {

using Greeting = v1::GreetRequest;

constexpr Duration kAskAgainAfter = std::chrono::milliseconds(100);

}  // namespace

Greeter::Greeter(NodeLease& lease, const NodeIdChoice& node_id, Peers& peers, Clock& clock,
                 Scope& scope, std::function<void()> on_greeted)
    : lease_(lease),
      node_id_(node_id),
      peers_(peers),
      clock_(clock),
      scope_(scope),
      on_greeted_(std::move(on_greeted)) {}

v1::NodeIdentity Greeter::identity() const {
  v1::NodeIdentity self;
  self.set_node_id(node_id_.current().value_or(0));
  self.set_instance(lease_.own().instance());
  self.set_address(lease_.own().address());
  return self;
}

void Greeter::start_health_checks() {
  for (const std::uint64_t instance : peers_.instances()) {
    if (being_checked_.insert(instance).second) {
      scope_.spawn(Loop::current(), check_health(instance));
    }
  }
}

Task<> Greeter::check_health(std::uint64_t instance) {
  co_await greet({instance}, Greeting::PURPOSE_UNSPECIFIED);
  being_checked_.erase(instance);
}

// A member that the others can't reach would take channels from them and serve none, so a node
// stays outside until calls go both ways.
Task<Result<bool>> Greeter::reach_members(bool is_server) {
  const std::vector<std::uint64_t> instances = peers_.instances();

  const Failure is_served = fail(Code::kUnavailable, "give --server instead of --data");
  const std::vector<Result<>> answers = is_server
                                            ? co_await greet(instances, Greeting::PURPOSE_CALL_BACK)
                                            : std::vector<Result<>>(instances.size(), is_served);

  const auto failure = std::ranges::find(answers, false, &Result<>::has_value);
  if (failure == answers.end()) {
    co_return true;
  }

  const v1::NodeClaim member = *lease_.others().find(instances[failure - answers.begin()]);
  if (!LEVEE_CO_TRY(co_await lease_.is_renewed(member, scope_.token()))) {
    co_return false;
  }

  const Code code = failure->error().code;
  const bool refuses = code == Code::kUnauthenticated || code == Code::kPermissionDenied;
  co_return fail(Code::kUnavailable, "{} uses the same keyspace{}: {}", describe_holder(member),
                 refuses ? ", and refuses this node, which needs the same admin token" : "",
                 failure->error().message);
}

Task<Result<std::optional<std::string>>> Greeter::call_back(const v1::NodeIdentity& node) {
  const Address address = LEVEE_CO_TRY(Address::parse("address", node.address()));
  const Result<std::uint64_t> found = co_await peers_.instance_at(address, scope_.token());
  if (found && *found == node.instance()) {
    co_return std::nullopt;
  }

  co_return fmt::format(
      "it can't call this node back at {}, so give --grpc an address that it can reach: {}",
      address.to_string(), found ? "another server answers there" : found.error().message);
}

Task<> Greeter::wait_for_handover() {
  const SteadyClock::time_point deadline = SteadyClock::now() + kLease;
  const std::stop_token stop = scope_.token();

  std::vector<std::uint64_t> waited_for = peers_.instances();
  while (!waited_for.empty() && SteadyClock::now() < deadline && !stop.stop_requested()) {
    const std::vector<Result<>> answers = co_await greet(waited_for, Greeting::PURPOSE_HAND_OVER);

    std::vector<std::uint64_t> still_writing;
    for (std::size_t index = 0; index < answers.size(); ++index) {
      if (!answers[index]) {
        still_writing.push_back(waited_for[index]);
      }
    }
    waited_for = std::move(still_writing);
    if (!waited_for.empty()) {
      co_await clock_.sleep(kAskAgainAfter, stop);
    }
  }
}

Task<> Greeter::announce_change() {
  co_await greet(peers_.instances(), Greeting::PURPOSE_HAND_OVER);
}

Task<std::vector<Result<>>> Greeter::greet(std::vector<std::uint64_t> instances,
                                           Greeting::Purpose purpose) {
  Greeting request;
  *request.mutable_node() = identity();
  request.set_purpose(purpose);

  std::vector<Task<Result<>>> greetings;
  greetings.reserve(instances.size());
  for (const std::uint64_t instance : instances) {
    greetings.push_back(peers_.greet(instance, request, scope_.token()));
  }

  std::vector<Result<>> answers = co_await run_all(std::move(greetings));
  on_greeted_();
  co_return answers;
}

}  // namespace levee::cluster
