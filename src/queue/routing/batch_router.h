#pragma once

#include <vector>

#include "queue/routing/account_router.h"
#include "queue/routing/shard_cache.h"
#include "queue/servers/servers.h"

namespace levee::queue {

// Splits a batch by the scheduling servers of its accounts, and has the parts written at once. A
// part whose server surely didn't get it is written here. The results are as in batch.h. It
// belongs to the tiers' loop.
class BatchRouter {
 public:
  BatchRouter(AccountRouter& router, Servers& servers)
      : router_(router), tiers_(router.tiers()), servers_(servers) {}

  Task<Result<std::vector<Result<Enqueued>>>> enqueue(std::vector<NewJob> jobs);
  Task<Result<std::vector<Result<>>>> report(std::vector<ParsedReport> reports);

  // These do the work of a call on this server.
  Task<BatchReply> write_here(const EnqueueCall& call);
  Task<BatchReply> write_here(const ReportCall& call);
  Task<std::vector<ShardId>> add_accounts_here(const AddAccountsCall& call);

 private:
  // Another server. Without links, it is this one.
  struct Destination {
    PeerLinks* links = nullptr;
    ServerId server = 0;

    bool operator==(const Destination&) const = default;
  };

  template <class Call>
  struct Part;

  Destination destination_in(SharedTier* shared, ShardId shard);
  Destination destination_of(ShardId shard);

  // Fills the cache, and returns the accounts that the directory doesn't have.
  Task<std::vector<std::string>> look_up(std::vector<std::string> accounts);
  Task<> add_accounts(std::vector<std::string> accounts);

  template <class Call, class Item>
  Task<Result<std::vector<ItemReply>>> write_in_parts(std::vector<Item> items);

  template <class Call>
  Task<> write_part(Part<Call>& part);

  AccountRouter& router_;
  Tiers& tiers_;
  Servers& servers_;
  ShardCache shards_;
};

}  // namespace levee::queue
