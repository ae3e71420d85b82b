#pragma once

#include "api/dispatcher.h"
#include "levee/v1/shards.pb.h"
#include "queue/shards/shard_admin.h"

namespace levee::api {

// The operations of the service Shards, in shards.proto.
class ShardHandlers {
 public:
  ShardHandlers(Dispatcher& dispatcher, queue::ShardAdmin& admin);

 private:
  template <class Response>
  using Answer = Task<Result<Response>>;

  Answer<v1::ListShardsResponse> list(const v1::ListShardsRequest& request, const Call& call);
  Answer<v1::Shard> create(const v1::CreateShardRequest& request, const Call& call);
  Answer<v1::Shard> update(const v1::UpdateShardRequest& request, const Call& call);
  Answer<v1::RebalanceShardsResponse> rebalance(const v1::RebalanceShardsRequest& request,
                                                const Call& call);

  queue::ShardAdmin& admin_;
};

}  // namespace levee::api
