#include "cluster/membership.h"

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <spdlog/spdlog.h>

#include "base/random.h"
#include "base/text.h"
#include "messages/snowflake.h"

namespace levee::cluster {
namespace {

using namespace std::chrono_literals;

constexpr Duration kGreetEvery = 500ms;
constexpr Duration kGreetTimeout = 2s;
constexpr Duration kResolveEvery = 5s;

// Who owns what depends on this and nothing else.
std::set<int> nodes_up(const View& view) {
  std::set<int> node_ids;
  for (const Member& member : view.members) {
    if (member.is_up()) {
      node_ids.insert(*member.node_id);
    }
  }
  return node_ids;
}

template <class Work>
Task<> call_now(Work work) {
  work();
  co_return;
}

}  // namespace

Membership::Membership(int node_id, std::vector<Address> seeds, client::Credentials credentials,
                       Loop& loop, Clock& clock, Metrics& metrics)
    : node_id_(node_id),
      seeds_(std::move(seeds)),
      credentials_(std::move(credentials)),
      loop_(loop),
      clock_(clock),
      members_up_(metrics.gauge("levee_ring_members_up", "Nodes that are up, this one included.")),
      view_(std::make_shared<const View>(
          View{.is_joining = true, .members = {{.node_id = node_id}}})) {}

Result<> Membership::join(const Address& own) {
  block_on(loop_, start(own));
  if (const std::optional<Error> fault = view()->fault) {
    return Failure(*fault);
  }

  if (seeds_.empty()) {
    return {};
  }
  if (view()->members.front().address.empty() &&
      std::ranges::count_if(view()->members, &Member::is_up) > 1) {
    return invalid(
        "the other nodes can't tell where this one is: list it in --peers, or give --grpc "
        "an address other than {}",
        own.host);
  }

  scope_.spawn(loop_, keep_greeting());
  return {};
}

Task<> Membership::start(Address own) {
  v1::NodeIdentity self;
  self.set_node_id(node_id_);
  self.set_instance(random_number());
  wire::set_time(*self.mutable_started(), clock_.now());
  if (own.host != "0.0.0.0" && own.host != "::") {
    self.set_address(own.to_string());
  }
  roster_.emplace(std::move(self), credentials_);

  // The second round reaches those that the first one only heard of.
  co_await resolve_seeds();
  co_await greet_all();
  co_await greet_all();

  has_joined_ = true;
  publish();
}

Task<> Membership::keep_greeting() {
  const std::stop_token stop = scope_.token();

  for (std::size_t round = 1; !stop.stop_requested(); ++round) {
    if (round % (kResolveEvery / kGreetEvery) == 0) {
      co_await resolve_seeds();
    }

    // Not awaited, so that a silent node delays no other's check.
    scope_.spawn(loop_, greet_all());
    co_await clock_.sleep(kGreetEvery, stop);
  }
}

Task<> Membership::resolve_seeds() {
  namespace asio = boost::asio;
  asio::ip::tcp::resolver resolver(loop_.executor());

  std::set<std::string> addresses;
  for (const Address& seed : seeds_) {
    const auto [error, found] = co_await resolver.async_resolve(
        seed.host, std::to_string(seed.port), asio::as_tuple(asio::use_awaitable_t<Executor>()));
    if (error) {
      spdlog::warn("can't resolve the peer {}: {}", seed.host, error.message());
    }
    for (const auto& entry : found) {
      addresses.insert(Address{entry.endpoint().address().to_string(), seed.port}.to_string());
    }
  }
  roster_->set_listed(std::move(addresses));
}

Task<> Membership::greet_all() {
  std::vector<Task<>> greetings;
  for (const auto& [address, peer] : roster_->peers()) {
    if (being_greeted_.insert(address).second) {
      greetings.push_back(greet(address, peer.client));
    }
  }
  co_await run_all(std::move(greetings));
}

Task<> Membership::greet(std::string address, std::shared_ptr<client::GrpcClient> client) {
  v1::GreetRequest request;
  *request.mutable_node() = roster_->self();
  const client::GrpcClient::CallOptions options{.timeout = kGreetTimeout, .stop = scope_.token()};
  const Result<std::string> reply = (co_await client->send(request, options)).reply;
  being_greeted_.erase(address);

  // The news is of no use if the node has restarted meanwhile, or this one is stopping.
  const auto peer = roster_->peers().find(address);
  if (peer == roster_->peers().end() || peer->second.client != client ||
      options.stop.stop_requested()) {
    co_return;
  }

  if (v1::GreetResponse response; reply && response.ParseFromString(*reply)) {
    roster_->answered(address, response.node());
    for (const std::string& other : response.addresses()) {
      roster_->learn(other);
    }
  } else {
    roster_->failed(address, reply ? invalid("its answer is malformed").error() : reply.error());
  }
  publish();
}

Task<> Membership::report_failure(std::string address, Error error) {
  co_await run_on(loop_, call_now([&] {
                    roster_->failed(address, error);
                    publish();
                  }));
}

Task<Result<v1::GreetResponse>> Membership::answer(v1::NodeIdentity greeter) {
  if (!loop_.is_current()) {
    co_return co_await run_on(loop_, answer(std::move(greeter)));
  }

  LEVEE_CO_TRY(check_range("node_id", greeter.node_id(), 0, messages::kMaxNodeId));
  if (seeds_.empty()) {
    co_return fail(Code::kFailedPrecondition, "node {} was started without --peers", node_id_);
  }
  if (!roster_) {
    co_return fail(Code::kUnavailable, "node {} is still starting", node_id_);
  }

  if (greeter.instance() != roster_->self().instance()) {
    roster_->greeted_by(greeter);
    publish();
  }

  v1::GreetResponse response;
  *response.mutable_node() = roster_->self();
  for (const auto& [address, peer] : roster_->peers()) {
    if (!peer.problem) {
      response.add_addresses(address);
    }
  }
  co_return response;
}

void Membership::publish() {
  if (!has_joined_) {
    return;
  }

  const std::shared_ptr<const View> previous = view();
  View next = roster_->view();
  if (next.fault && !previous->fault) {
    spdlog::error("not serving messages: {}", next.fault->message);
  }

  std::stop_source replaced(std::nostopstate);
  if (nodes_up(next) != nodes_up(*previous)) {
    replaced = std::exchange(outdated_, {});
  }
  next.outdated = outdated_.get_token();
  members_up_.Set(nodes_up(next).size());

  // In this order, so that whoever is woken finds the new owners.
  view_ = std::make_shared<const View>(std::move(next));
  replaced.request_stop();
}

}  // namespace levee::cluster
