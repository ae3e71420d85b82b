#include "queue/testing/network.h"

namespace levee::queue {

struct SimulatedNetwork::Exchange {
  std::string from;
  std::string to;
  std::string request;

  std::optional<Result<std::string>> reply;
  Signal replied;
  std::stop_source abandoned;
};

class SimulatedNetwork::Endpoint final : public Peers {
 public:
  Endpoint(SimulatedNetwork& network, std::string address, Service& service)
      : network_(network), address_(std::move(address)), service_(service) {}

  Task<Result<std::string>> call(std::string address, std::string request, Duration timeout,
                                 std::stop_token stop) override {
    const auto attached = network_.services_.find(address_);
    if (attached == network_.services_.end() || attached->second != &service_) {
      co_return fail(Code::kUnavailable, "the process has crashed");
    }

    const auto exchange = std::make_shared<Exchange>(
        Exchange{address_, network_.loops_back_ ? address_ : address, std::move(request)});
    network_.deliveries_.spawn(network_.loop_, network_.deliver(exchange));

    co_await exchange->replied.wait_for(network_.clock_, timeout, std::move(stop));
    if (!exchange->reply) {
      exchange->abandoned.request_stop();
      co_return fail(Code::kUnknown, "no reply came");
    }
    co_return std::move(*exchange->reply);
  }

 private:
  SimulatedNetwork& network_;
  const std::string address_;
  Service& service_;
};

std::unique_ptr<Peers> SimulatedNetwork::attach(const std::string& address, Service& service) {
  services_[address] = &service;
  return std::make_unique<Endpoint>(*this, address, service);
}

Task<> SimulatedNetwork::deliver(std::shared_ptr<Exchange> exchange) {
  exchange->reply = co_await carry(*exchange);
  if (exchange->reply) {
    exchange->replied.notify_one();
  }
}

// Returns nothing if the caller is to hear nothing.
Task<std::optional<Result<std::string>>> SimulatedNetwork::carry(Exchange& exchange) {
  const auto is_cut = [&] { return cuts_.contains({exchange.from, exchange.to}); };

  co_await delay();
  if (is_cut()) {
    co_return std::nullopt;
  }
  if (!services_.contains(exchange.to) || happens(faults_.refused_call)) {
    co_return fail(Code::kUnavailable, "the connection was refused");
  }
  if (happens(faults_.lost_request)) {
    co_return fail(Code::kUnknown, "the connection was lost");
  }

  Service* const service = services_.at(exchange.to);
  Result<std::string> reply =
      co_await service->answer_peer(std::move(exchange.request), exchange.abandoned.get_token());

  co_await delay();
  if (is_cut()) {
    co_return std::nullopt;
  }

  const bool has_crashed = !services_.contains(exchange.to) || services_.at(exchange.to) != service;
  if (has_crashed || happens(faults_.lost_reply)) {
    co_return fail(Code::kUnknown, "the connection was lost");
  }
  co_return reply;
}

Task<> SimulatedNetwork::delay() {
  std::uniform_int_distribution<std::int64_t> ticks(0, faults_.max_delay.count());
  return faults_.max_delay > Duration(0) ? clock_.sleep(Duration(ticks(random_))) : yield();
}

}  // namespace levee::queue
