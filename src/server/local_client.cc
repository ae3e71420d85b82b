#include "server/local_client.h"

#include "base/run_bounded.h"
#include "client/in_process_client.h"
#include "server/node.h"
#include "stores/search_folder.h"

namespace levee::server {
namespace {

using messages::ImportResult;

// How many of an import's channels are written at once.
constexpr std::size_t kConcurrentChannels = 1000;

// Other commands make do with the data folder, but an erasure must leave no store out. The node is
// kept if the erasure is refused, and is null if it can't be opened again.
Result<> reopen_for_erasing(std::unique_ptr<Node>& node, Settings settings) {
  const v1::StoreLayout layout = LEVEE_TRY(node->recorded_layout());
  if (node->has_shared_store() || stores::is_shared_message_store(layout.messages_url())) {
    return fail(Code::kFailedPrecondition,
                "the messages of {} are in a keyspace, so only a running server can erase",
                settings.stores.data);
  }
  if (stores::has_external_index(settings.stores.data)) {
    return fail(Code::kFailedPrecondition,
                "{} was last served with --search, so only a running server can erase",
                settings.stores.data);
  }

  settings.stores.messages_url = layout.messages_url();
  for (const v1::StoreLayout::Tier& tier : layout.tiers()) {
    settings.queue.tiers.push_back(fmt::format("{}={}", tier.name(), tier.url()));
  }

  node.reset();
  node = LEVEE_TRY(Node::open(settings, Node::Purpose::kErasing));
  return {};
}

// If the whole part fails, each of its imports gets that error.
Task<Result<>> import_part(messages::Service& service, client::ChannelImports& part,
                           std::span<ImportResult> results) {
  auto imported = co_await service.import(part.channel, std::move(part.imports));
  if (imported) {
    std::ranges::move(*imported, results.begin());
  } else {
    std::ranges::fill(results, Failure(imported.error()));
  }
  co_return Result<>();
}

Task<Result<std::vector<ImportResult>>> import_parts(messages::Service& service,
                                                     std::span<client::ChannelImports> parts) {
  std::size_t count = 0;
  for (const client::ChannelImports& part : parts) {
    count += part.imports.size();
  }

  std::vector<ImportResult> results(count);
  std::span<ImportResult> unclaimed = results;
  std::vector<Task<Result<>>> tasks;
  for (client::ChannelImports& part : parts) {
    tasks.push_back(import_part(service, part, unclaimed.first(part.imports.size())));
    unclaimed = unclaimed.subspan(part.imports.size());
  }

  LEVEE_CO_TRY(co_await run_bounded(std::move(tasks), kConcurrentChannels));
  co_return results;
}

class LocalClient final : public client::InProcessClient {
 public:
  LocalClient(std::unique_ptr<Node> node, Settings settings)
      : node_(std::move(node)), settings_(std::move(settings)) {}

  Result<> flush() override { return node_ ? node_->flush() : Result<>(); }

  Result<std::vector<ImportResult>> import(std::vector<client::ChannelImports> parts) override {
    LEVEE_TRY(check_is_open());
    return block_on(node_->context().loops.at(0), import_parts(node_->message_service(), parts));
  }

 private:
  Result<> check_is_open() const {
    if (!node_) {
      return fail(Code::kUnavailable, "the store in {} is closed", settings_.stores.data);
    }
    return {};
  }

  Result<std::string> exchange(const wire::Proto& request) override {
    LEVEE_TRY(check_is_open());
    if (!is_erasing_ && request.GetDescriptor() == v1::StartErasureRequest::descriptor()) {
      LEVEE_TRY(reopen_for_erasing(node_, settings_));
      is_erasing_ = true;
    }
    if (request.GetDescriptor() == v1::SearchMessagesRequest::descriptor()) {
      node_->start_indexing();
    }

    const api::Frontend::Context context = node_->context();
    const api::Operation* operation = context.dispatcher.operation_for(request);
    if (operation == nullptr) {
      LEVEE_TRY(node_->queue_status());
      return fail(Code::kFailedPrecondition, "only a running server takes a {}",
                  request.GetDescriptor()->name());
    }

    const api::Call call;
    return *LEVEE_TRY(
        block_on(context.loops.at(0), context.dispatcher.call(*operation, request, call)));
  }

  std::unique_ptr<Node> node_;
  const Settings settings_;
  bool is_erasing_ = false;
};

Result<std::unique_ptr<client::Client>> open_for(Node::Purpose purpose,
                                                 stores::Settings store_settings) {
  const Settings settings{.stores = std::move(store_settings), .queue = {.rebalance = "off"}};
  std::unique_ptr<Node> node = LEVEE_TRY(Node::open(settings, purpose));

  if (LEVEE_TRY(node->has_pending_erasures())) {
    if (const Result<> applied = reopen_for_erasing(node, settings); !applied) {
      return fail(applied.error().code, "a restore has left erasures to apply, but {}",
                  applied.error().message);
    }
    node.reset();
    node = LEVEE_TRY(Node::open(settings, purpose));
  }
  return std::make_unique<LocalClient>(std::move(node), settings);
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
