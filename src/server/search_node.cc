#include "server/search_node.h"

#include <spdlog/spdlog.h>

#include "stores/search_folder.h"

namespace levee::server {

Result<std::unique_ptr<SearchNode>> SearchNode::create(const Parts& parts) {
  std::stop_source shutdown;
  auto index =
      LEVEE_TRY(parts.opener.make_search_index(parts.memory.index_bytes, shutdown.get_token()));
  return std::make_unique<SearchNode>(parts, std::move(index), std::move(shutdown));
}

SearchNode::SearchNode(const Parts& parts, std::unique_ptr<search::Index> index,
                       std::stop_source shutdown)
    : parts_(parts),
      data_(parts.opener.settings().data),
      was_served_with_url_(stores::has_external_index(data_)),
      shutdown_(std::move(shutdown)),
      index_(std::move(index)),
      indexer_(parts.messages, *index_, parts.context.loops, parts.context.clock,
               parts.context.metrics, indexer_options()),
      ring_indexer_(indexer_, has_url(), parts.ring.membership(), parts.context.loops,
                    parts.context.clock),
      service_(parts.messages, *index_, ring_indexer_),
      handlers_(parts.context.dispatcher,
                {service_, ring_indexer_, parts.messages, parts.context.clock,
                 std::bind_front(&SearchNode::claim_index, this)}) {}

search::IndexerOptions SearchNode::indexer_options() {
  return {
      .owns = parts_.ring.owns_channel(),
      .lineage = [this] { return has_shared_store() ? 0 : own_lineage_; },
      .buffer_bytes = parts_.memory.buffer_bytes,
      .scrub_within = parts_.scrub_within,
  };
}

Result<> SearchNode::prepare_folder() {
  if (has_url()) {
    own_lineage_ = LEVEE_TRY(stores::read_or_create_lineage(data_));
    return {};
  }

  if (std::exchange(was_served_with_url_, false)) {
    spdlog::warn(
        "this data folder was last served with --search, and now without: no erasure will reach "
        "that index, so delete it if no other node uses it");
    return stores::remove_search_folder(data_);
  }
  return has_shared_store() ? stores::remove_search_folder(data_) : Result<>();
}

void SearchNode::start() {
  if (is_indexing_.exchange(true)) {
    return;
  }

  if (std::error_code ignored; exists(stores::search_folder(data_), ignored)) {
    claim_memory();
  }
  indexer_.start();
}

void SearchNode::stop() {
  is_indexing_ = false;
  shutdown_.request_stop();
  indexer_.stop();
}

void SearchNode::on_new_owners() {
  if (is_indexing_) {
    ring_indexer_.on_new_owners();
  }
}

void SearchNode::on_new_store() {
  if (is_indexing_) {
    indexer_.verify_all();
  }
}

Result<> SearchNode::claim_index() {
  if (!has_url() && has_shared_store()) {
    return fail(Code::kFailedPrecondition,
                "the messages are in a shared store, so search needs OpenSearch: start every node "
                "with --search URL");
  }
  if (!has_url() && was_served_with_url_) {
    return fail(Code::kFailedPrecondition,
                "{} was last served with --search, so only a running server can search it",
                data_.string());
  }

  claim_memory();
  return {};
}

// Until the index is used, the embedded stores' cache has its share too.
void SearchNode::claim_memory() {
  std::call_once(memory_claimed_, [this] {
    const auto [index_bytes, buffer_bytes] = parts_.memory;
    parts_.opener.shrink_cache(2 * buffer_bytes + (has_url() ? 0 : index_bytes));
  });
}

}  // namespace levee::server
