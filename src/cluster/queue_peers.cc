#include "cluster/queue_peers.h"

#include "base/text.h"
#include "levee/v1/shards.pb.h"

namespace levee::cluster {

QueuePeers::QueuePeers(std::string own_address, Reloadable<client::Credentials> credentials,
                       const Clock& clock)
    : own_address_(std::move(own_address)), credentials_(std::move(credentials)), clock_(clock) {}

Task<Result<std::string>> QueuePeers::call(std::string address, std::string request,
                                           Duration timeout, std::stop_token stop) {
  v1::CallPeerRequest message;
  message.set_caller(own_address_);
  message.set_request(std::move(request));

  // gRPC's own refusal would look like a broken connection, after which the outcome is unknown.
  if (message.ByteSizeLong() > wire::kMaxPeerCallBytes) {
    co_return fail(Code::kUnavailable, "a call to another server may have at most {} MiB",
                   wire::kMaxPeerCallBytes >> 20);
  }

  const std::shared_ptr<client::GrpcClient> client = LEVEE_CO_TRY(client_for(address));
  const client::GrpcClient::CallOptions options{.timeout = timeout, .stop = std::move(stop)};
  const std::string reply = LEVEE_CO_TRY((co_await client->send(message, options)).reply);

  v1::CallPeerResponse response;
  if (!response.ParseFromString(reply)) {
    co_return fail(Code::kUnknown, "the reply of {} is malformed", printable(address));
  }
  co_return std::move(*response.mutable_reply());
}

std::size_t QueuePeers::connection_count() const {
  const std::scoped_lock lock(mutex_);
  return connections_.size();
}

Result<std::shared_ptr<client::GrpcClient>> QueuePeers::client_for(const std::string& address) {
  const Time now = clock_.now();
  const std::scoped_lock lock(mutex_);

  if (now >= next_sweep_) {
    std::erase_if(connections_,
                  [now](const auto& each) { return now - each.second.last_used >= kIdleTimeout; });
    next_sweep_ = now + kIdleTimeout;
  }

  auto found = connections_.find(address);
  if (found == connections_.end()) {
    const Result<Address> parsed = Address::parse("a server's address", address);
    if (!parsed) {
      return fail(Code::kUnavailable, "{}", parsed.error().message);
    }
    const Connection opened{std::make_shared<client::GrpcClient>(*parsed, credentials_)};
    found = connections_.emplace(address, opened).first;
  }

  found->second.last_used = now;
  return found->second.client;
}

}  // namespace levee::cluster
