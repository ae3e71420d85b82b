#include <thread>

#include "base/spelling.h"
#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/output/print.h"
#include "cli/request/accounts.h"
#include "cli/request/fields.h"
#include "cli/request/target.h"
#include "levee/v1/accounts.pb.h"
#include "levee/v1/shards.pb.h"
#include "maintenance/queue_relocation.h"
#include "queue/job.h"

namespace levee::cli {
namespace {

constexpr std::chrono::milliseconds kShardPoll(50);

std::string_view shard_state(const v1::Shard& shard) {
  if (!shard.draining()) {
    return "open";
  }
  return shard.accounts() > 0 ? "draining" : "drained";
}

// Only a queue in a shared database has the column SERVER.
void print_shards(const google::protobuf::RepeatedPtrField<v1::Shard>& shards) {
  constexpr std::string_view kFirstColumns = "{:>5}  {:<12}  {:<12}  {:>8}  {:>9}  ";
  const bool has_servers = std::ranges::any_of(shards, &v1::Shard::has_server);
  const auto end_row = [has_servers](std::string_view state, std::string_view server) {
    has_servers ? fmt::print("{:<8}  {}\n", state, server) : fmt::print("{}\n", state);
  };

  fmt::print(kFirstColumns, "SHARD", "TIER", "POOL", "ACCOUNTS", "LOAD");
  end_row("STATE", "SERVER");
  for (const v1::Shard& shard : shards) {
    fmt::print(kFirstColumns, shard.id(), printable(shard.tier()), printable(shard.pool()),
               shard.accounts(), fmt::format("{:.1f}", shard.load()));
    end_row(shard_state(shard), shard.has_server() ? printable(shard.server()) : "-");
  }
}

void print_shard(const Target& target, const v1::Shard& shard) {
  v1::ListShardsResponse list;
  *list.add_shards() = shard;
  target.json ? print_json(shard) : print_shards(list.shards());
}

struct ListShardsOptions {
  Flags flags() { return target.flags(); }

  Result<> run() const {
    const auto list = LEVEE_TRY(target.call<v1::ListShardsResponse>(v1::ListShardsRequest()));
    if (target.json) {
      print_json(list);
      return {};
    }

    print_shards(list.shards());
    for (const v1::ListShardsResponse::Move& move : list.moves()) {
      fmt::print("{} is moving from shard {} to shard {}\n", printable(move.account()), move.from(),
                 move.to());
    }
    return {};
  }

  Target target;
};

struct CreateShardOptions {
  Flags flags() {
    return Flags{
               {"--tier", &tier, "Whose database holds it"},
               {"--pool", &pool, "Whose workers run its jobs"},
           } +
           target.server_flags();
  }

  Result<> run() const {
    v1::CreateShardRequest request;
    LEVEE_TRY(set_fields(request, {{"tier", tier}, {"pool", pool}}));
    print_shard(target, LEVEE_TRY(target.call<v1::Shard>(request)));
    return {};
  }

  Target target;
  std::optional<std::string> tier;
  std::optional<std::string> pool;
};

// A shard that is given to a misspelled pool has no workers, and its jobs just wait.
Result<> require_pool(client::Client& client, const std::string& pool) {
  const auto list = LEVEE_TRY(client.call<v1::ListShardsResponse>(v1::ListShardsRequest()));
  std::vector<std::string> pools = {std::string(queue::kDefaultName)};
  std::ranges::transform(list.shards(), std::back_inserter(pools), &v1::Shard::pool);

  if (std::ranges::count(pools, pool) > 0) {
    return {};
  }
  const std::string advice = did_you_mean(pool, pools);
  return fail(Code::kNotFound, "no shard is in the pool {}{} To begin a new pool, add --create",
              quote(pool), advice.empty() ? "." : advice);
}

struct UpdateShardOptions {
  Flags flags() {
    return Flags{
               required("SHARD", &shard, "Its ID"),
               {"--pool", &pool, "Whose workers run its jobs from now on"},
               {"--create", &may_create, "Allow a pool that has no shard yet"},
               {"--reopen", &reopen, "End its draining, and let it take accounts again"},
           } +
           target.server_flags();
  }

  Result<> run() const {
    if (!pool && !reopen) {
      return invalid("give --pool or --reopen");
    }

    v1::UpdateShardRequest request;
    LEVEE_TRY(set_fields(request, {{"shard", shard}, {"pool", pool}}));
    if (reopen) {
      request.set_draining(false);
    }

    const auto client = LEVEE_TRY(target.connect());
    LEVEE_TRY(pool && !may_create ? require_pool(*client, *pool) : Result<>());
    print_shard(target, LEVEE_TRY(client->call<v1::Shard>(request)));
    return {};
  }

  Target target;
  std::optional<std::string> shard;
  std::optional<std::string> pool;
  bool may_create = false;
  bool reopen = false;
};

struct DrainShardOptions {
  Flags flags() {
    return Flags{required("SHARD", &shard, "Its ID"), {"--wait", &wait, "Wait until it is empty"}} +
           target.server_flags();
  }

  Result<> run() const {
    v1::UpdateShardRequest request;
    LEVEE_TRY(set_fields(request, {{"shard", shard}}));
    request.set_draining(true);

    const auto client = LEVEE_TRY(target.connect());
    v1::Shard found = LEVEE_TRY(client->call<v1::Shard>(request));
    while (wait && found.accounts() > 0) {
      std::this_thread::sleep_for(kShardPoll);
      const auto list = LEVEE_TRY(client->call<v1::ListShardsResponse>(v1::ListShardsRequest()));

      const auto listed = std::ranges::find(list.shards(), request.shard(), &v1::Shard::id);
      if (listed == list.shards().end() || !listed->draining()) {
        return fail(Code::kFailedPrecondition, "shard {} is no longer draining", request.shard());
      }
      found = *listed;
    }

    print_shard(target, found);
    return {};
  }

  Target target;
  std::optional<std::string> shard;
  bool wait = false;
};

struct MoveAccountOptions {
  Flags flags() {
    return Flags{
               required("ACCOUNT", &account, "Who moves"),
               required("SHARD", &shard, "Where to"),
               {"--create", &may_create, "Place it even if it has had no job yet"},
               {"--wait", &wait, "Wait for the end of the move"},
           } +
           target.server_flags();
  }

  Result<> run() const {
    v1::MoveAccountRequest request;
    LEVEE_TRY(set_fields(request, {{"account", account}, {"shard", shard}}));
    v1::GetAccountRequest poll;
    poll.set_account(request.account());

    const auto client = LEVEE_TRY(target.connect());
    LEVEE_TRY(may_create ? Result<>() : require_account(*client, request.account()));
    v1::Account found = LEVEE_TRY(client->call<v1::Account>(request));
    while (wait && found.has_moving_to()) {
      std::this_thread::sleep_for(kShardPoll);
      found = LEVEE_TRY(client->call<v1::Account>(poll));
    }

    if (target.json) {
      print_json(found);
    } else if (found.has_moving_to()) {
      fmt::print("{} is moving from shard {} to shard {}\n", printable(found.id()), found.shard(),
                 found.moving_to());
    } else {
      fmt::print("{} is in shard {}\n", printable(found.id()), found.shard());
    }
    return {};
  }

  Target target;
  std::optional<std::string> account;
  std::optional<std::string> shard;
  bool may_create = false;
  bool wait = false;
};

struct RebalanceOptions {
  Flags flags() {
    return Flags{{"--dry-run", &dry_run, "Show the moves, and make none"}} + target.server_flags();
  }

  Result<> run() const {
    v1::RebalanceShardsRequest request;
    request.set_dry_run(dry_run);
    const auto plan = LEVEE_TRY(target.call<v1::RebalanceShardsResponse>(request));

    if (target.json) {
      print_json(plan);
      return {};
    }
    if (plan.moves().empty()) {
      fmt::print("no move would even out the load\n");
    }
    for (const v1::RebalanceShardsResponse::Move& move : plan.moves()) {
      fmt::print("{} {} (load {:.1f}) from shard {} to shard {}\n",
                 dry_run ? "would move" : "moving", printable(move.account()), move.load(),
                 move.from(), move.to());
    }
    return {};
  }

  Target target;
  bool dry_run = false;
};

struct RelocateOptions {
  Flags flags() {
    return {
        required("--data", &data, "The folder of a stopped Levee, or of one of its tiers"),
        required("--to", &to, "An empty database: fdb:CLUSTER_FILE or rocksdb:DIR"),
    };
  }

  Result<> run() const {
    const queue::Relocated done = LEVEE_TRY(maintenance::relocate_queue(data, to));
    fmt::print("copied and compared {} records, {} bytes\nnow serve with --queue '{}={}'\n",
               done.records, done.bytes, printable(done.tier), printable(to));
    return {};
  }

  std::string data;
  std::string to;
};

}  // namespace

Command shards_command() {
  Command shards =
      make_command<ListShardsOptions>("shards", "List the queue's shards, or change them");
  shards.subcommands = {
      make_command<ListShardsOptions>("list",
                                      "List the shards, with their accounts, load and servers"),
      make_command<CreateShardOptions>("create", "Open a shard"),
      make_command<UpdateShardOptions>("update", "Give a shard to another pool, or reopen it"),
      make_command<DrainShardOptions>("drain", "Move all accounts out of a shard"),
      make_command<MoveAccountOptions>("move", "Move one account to another shard"),
      make_command<RebalanceOptions>("rebalance", "Even out the load between shards"),
      make_command<RelocateOptions>("relocate", "Copy a stopped embedded queue to a new database"),
  };
  return shards;
}

}  // namespace levee::cli
