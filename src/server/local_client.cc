#include "server/local_client.h"

#include "server/node.h"

namespace levee::server {
namespace {

class LocalClient final : public client::Client {
 public:
  explicit LocalClient(std::unique_ptr<Node> node) : node_(std::move(node)) {}

  Result<> flush() override { return node_->flush(); }

 private:
  Result<std::string> exchange(const wire::Proto& request) override {
    const api::Frontend::Context context = node_->context();
    const auto takes_request = [&](const api::Operation& each) {
      return each.method.input_type() == request.GetDescriptor();
    };
    if (!std::ranges::any_of(context.dispatcher.operations(), takes_request)) {
      LEVEE_TRY(node_->queue_status());
    }

    const api::Operation& operation = context.dispatcher.operation_for(request);
    const api::Call call;

    return *LEVEE_TRY(
        block_on(context.loops.at(0), context.dispatcher.call(operation, request, call)));
  }

  std::unique_ptr<Node> node_;
};

Result<std::unique_ptr<client::Client>> open_for(Node::Purpose purpose,
                                                 stores::Settings store_settings) {
  const Settings settings{.stores = std::move(store_settings), .queue = {.rebalance = "off"}};
  return std::make_unique<LocalClient>(LEVEE_TRY(Node::open(settings, purpose)));
}

}  // namespace

Result<std::unique_ptr<client::Client>> open_local_client(const std::string& data) {
  return open_for(Node::Purpose::kOneCommand, {.data = data});
}

Result<std::unique_ptr<client::Client>> open_bulk_client(const std::string& data) {
  // An import passes through the store once, so a larger cache would only fill up.
  return open_for(Node::Purpose::kBulkImport, {.data = data, .memory = "128MiB"});
}

}  // namespace levee::server
