#include "api/handlers/shard_handlers.h"

namespace levee::api {
namespace {

v1::Shard shard_reply(const queue::Shard& shard) {
  v1::Shard out;
  out.set_id(shard.record.id);
  out.set_tier(shard.record.tier);
  out.set_pool(shard.record.pool);
  out.set_accounts(shard.accounts);
  out.set_draining(shard.record.is_draining);
  out.set_load(shard.load);
  if (!shard.server.empty()) {
    out.set_server(shard.server);
  }
  return out;
}

}  // namespace

ShardHandlers::ShardHandlers(Dispatcher& dispatcher, queue::ShardAdmin& admin) : admin_(admin) {
  dispatcher.add(*this, &ShardHandlers::list);
  dispatcher.add(*this, &ShardHandlers::create);
  dispatcher.add(*this, &ShardHandlers::update);
  dispatcher.add(*this, &ShardHandlers::rebalance);
}

Task<Result<v1::ListShardsResponse>> ShardHandlers::list(const v1::ListShardsRequest& /*request*/,
                                                         const Call& /*call*/) {
  const std::vector<queue::Shard> shards = LEVEE_CO_TRY(co_await admin_.list());
  const std::vector<queue::Move> moves = LEVEE_CO_TRY(co_await admin_.moves());

  v1::ListShardsResponse response;
  for (const queue::Shard& shard : shards) {
    *response.add_shards() = shard_reply(shard);
  }
  for (const queue::Move& move : moves) {
    v1::ListShardsResponse::Move& listed = *response.add_moves();
    listed.set_account(move.account);
    listed.set_from(move.from);
    listed.set_to(move.to);
  }
  co_return response;
}

Task<Result<v1::Shard>> ShardHandlers::create(const v1::CreateShardRequest& request,
                                              const Call& /*call*/) {
  const std::string unnamed(queue::kDefaultName);
  queue::ShardGroup group{request.has_tier() ? request.tier() : unnamed,
                          request.has_pool() ? request.pool() : unnamed};
  co_return shard_reply(LEVEE_CO_TRY(co_await admin_.create(std::move(group))));
}

Task<Result<v1::Shard>> ShardHandlers::update(const v1::UpdateShardRequest& request,
                                              const Call& /*call*/) {
  queue::ShardEdit edit;
  if (request.has_pool()) {
    edit.pool = request.pool();
  }
  if (request.has_draining()) {
    edit.is_draining = request.draining();
  }
  co_return shard_reply(LEVEE_CO_TRY(co_await admin_.update(request.shard(), std::move(edit))));
}

Task<Result<v1::RebalanceShardsResponse>> ShardHandlers::rebalance(
    const v1::RebalanceShardsRequest& request, const Call& /*call*/) {
  const std::vector<queue::PlannedMove> plan =
      LEVEE_CO_TRY(co_await admin_.rebalance(request.dry_run()));

  v1::RebalanceShardsResponse response;
  for (const queue::PlannedMove& planned : plan) {
    v1::RebalanceShardsResponse::Move& move = *response.add_moves();
    move.set_account(planned.account);
    move.set_from(planned.from);
    move.set_to(planned.to);
    move.set_load(planned.load);
  }
  co_return response;
}

}  // namespace levee::api
