#include "cluster/ring_indexer.h"

#include <algorithm>

#include "base/text.h"
#include "wire/erasure_types.h"

namespace levee::cluster {
namespace {

constexpr Duration kCoverageLifetime = std::chrono::milliseconds(250);
constexpr Duration kIndexerCallTimeout = std::chrono::seconds(5);

std::vector<int> sorted_node_ids(const View& view) {
  std::vector<int> node_ids(view.members.size());
  std::ranges::transform(view.members, node_ids.begin(), &Member::node_id);
  std::ranges::sort(node_ids);
  return node_ids;
}

template <class Response>
Task<Result<Response>> call_indexer_of(const Member& member, const wire::Proto& request) {
  if (!member.is_up()) {
    co_return fail(Code::kUnavailable, "node {} is down: {}", member.node_id, *member.problem);
  }

  const client::GrpcClient::CallOptions options{.timeout = kIndexerCallTimeout,
                                                .stop = member.declared_down};
  const Result<std::string> reply = (co_await member.client->send(request, options)).reply;
  if (!reply) {
    co_return fail(Code::kUnavailable, "on node {}: {}", member.node_id, reply.error().message);
  }
  co_return wire::parse_reply<Response>(*reply);
}

}  // namespace

RingIndexer::RingIndexer(search::Indexer& own, bool has_shared_index, Membership& membership,
                         Loops& loops, Clock& clock)
    : own_(own), has_shared_index_(has_shared_index), membership_(membership) {
  while (caches_.size() < loops.size()) {
    caches_.push_back(std::make_unique<Cache>(clock));
  }
}

void RingIndexer::on_new_owners() {
  const std::shared_ptr<const View> view = membership_.view();
  own_.verify_all();
  owners_ = std::make_shared<const Owners>(Owners{sorted_node_ids(*view), view->owners_changed});
}

Task<RingIndexer::Answer> RingIndexer::cover(std::string_view account) {
  return membership_.is_shared() ? cover_in_ring(std::string(account)) : own_.cover(account);
}

Task<RingIndexer::Answer> RingIndexer::cover_in_ring(std::string account) {
  Cache& cache = *caches_[Loop::current().index()];
  co_return co_await cache.surveys.get(account, Duration(0),
                                       [&] { return cached_or_surveyed(cache, account); });
}

Task<RingIndexer::Answer> RingIndexer::cached_or_surveyed(Cache& cache,
                                                          const std::string& account) {
  if (const SteadyClock::time_point now = SteadyClock::now(); now >= cache.expires_at) {
    cache.answers.clear();
    cache.expires_at = now + kCoverageLifetime;
  }
  if (const auto known = cache.answers.find(account); known != cache.answers.end()) {
    co_return known->second;
  }

  const Answer answer = co_await survey(account);
  cache.answers[account] = answer;
  co_return answer;
}

// Every member is asked even if one is down, so that the others begin to index.
Task<RingIndexer::Answer> RingIndexer::survey(const std::string& account) {
  const std::shared_ptr<const View> view = membership_.view();
  v1::CoverAccountRequest request;
  request.set_account(account);

  std::vector<Task<v1::CoverAccountResponse>> calls;
  calls.reserve(view->members.size());
  for (const Member& member : view->members) {
    calls.push_back(cover_on(member, request));
  }
  const std::vector<v1::CoverAccountResponse> replies = co_await run_all(std::move(calls));

  const std::vector<int> owners = sorted_node_ids(*view);
  const auto agrees = [&](const v1::CoverAccountResponse& reply) {
    return reply.has_index() && reply.index() == replies.front().index() &&
           std::ranges::equal(reply.owners(), owners);
  };
  const bool is_covered = view->is_member() && std::ranges::all_of(replies, agrees);
  co_return is_covered ? Answer(search::IndexId{replies.front().index()}) : std::nullopt;
}

Task<v1::CoverAccountResponse> RingIndexer::cover_on(const Member& member,
                                                     const v1::CoverAccountRequest& request) {
  if (member.is_this_node) {
    co_return co_await cover_here(request.account());
  }
  const auto reply = co_await call_indexer_of<v1::CoverAccountResponse>(member, request);
  co_return reply.value_or(v1::CoverAccountResponse());
}

Task<v1::CoverAccountResponse> RingIndexer::cover_here(std::string_view account) {
  v1::CoverAccountResponse response;
  const std::shared_ptr<const Owners> owners = owners_;
  if (!has_shared_index_ || !owners) {
    co_return response;
  }

  const Answer index = co_await own_.cover(account);
  if (index && !owners->changed.stop_requested()) {
    response.set_index(std::to_underlying(*index));
    response.mutable_owners()->Assign(owners->node_ids.begin(), owners->node_ids.end());
  }
  co_return response;
}

// The cursor is the last node that has ended. One that joins later may be passed over, since it
// finds none of the subject's messages in the store.
Task<Result<bool>> RingIndexer::erase(const messages::Erasure& erasure, std::string& cursor) {
  if (!membership_.is_shared()) {
    co_return co_await erase_here(erasure);
  }

  const std::shared_ptr<const View> view = membership_.view();
  if (!view->is_member()) {
    co_return fail(Code::kUnavailable, "this node is outside its ring");
  }

  const std::vector<int> node_ids = sorted_node_ids(*view);
  const auto next = std::ranges::upper_bound(node_ids, parse_number<int>(cursor).value_or(-1));
  if (next == node_ids.end()) {
    co_return true;
  }

  const Member& member = *std::ranges::find(view->members, *next, &Member::node_id);
  const bool has_ended = LEVEE_CO_TRY(co_await erase_on(member, erasure));
  if (has_ended) {
    cursor = std::to_string(member.node_id);
  }
  co_return has_ended&& member.node_id == node_ids.back();
}

Task<Result<bool>> RingIndexer::erase_on(const Member& member, const messages::Erasure& erasure) {
  if (member.is_this_node) {
    co_return co_await erase_here(erasure);
  }

  v1::EraseFromIndexRequest request;
  request.set_erasure_id(number(erasure.id));
  co_return LEVEE_CO_TRY(co_await call_indexer_of<v1::ErasureStep>(member, request)).is_last();
}

}  // namespace levee::cluster
