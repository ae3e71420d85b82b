#include "queue/routing/batch_router.h"

#include "queue/routing/batch.h"
#include "queue/storage/keys.h"

namespace levee::queue {
namespace {

// About what a new account writes.
constexpr std::size_t kBytesPerNewAccount = 256;

const std::string& account_of_item(const NewJob& job) {
  return job.path.account;
}

const std::string& account_of_item(const FlatReport& report) {
  return report.token.job.account;
}

auto& items_of_call(auto& call) {
  return std::get<0>(call.fields());
}

template <class Item>
std::vector<std::string> uncached_accounts(const std::vector<Item>& items,
                                           const ShardCache& shards) {
  std::set<std::string> accounts;
  for (const Item& item : items) {
    if (shards.find(account_of_item(item)) == kUnlistedShard) {
      accounts.insert(account_of_item(item));
    }
  }
  return {accounts.begin(), accounts.end()};
}

template <class Item, class Value>
BatchReply to_batch_reply(const std::vector<Item>& items,
                          Result<std::vector<Result<Value>>> results, const ShardCache& shards) {
  if (!results) {
    return {.error = ReplyError::of(results.error())};
  }

  BatchReply reply;
  reply.items.reserve(items.size());
  for (Result<Value>& result : *results) {
    ItemReply item{.shard = shards.find(account_of_item(items[reply.items.size()]))};
    if (!result) {
      item.error = ReplyError::of(result.error());
    } else if constexpr (!std::is_void_v<Value>) {
      item.enqueued = std::move(*result);
    }
    reply.items.push_back(std::move(item));
  }
  return reply;
}

template <class Value>
std::vector<Result<Value>> to_item_results(std::vector<ItemReply> items) {
  std::vector<Result<Value>> results(items.size());
  for (std::size_t index = 0; index < items.size(); ++index) {
    if (items[index].error) {
      results[index] = items[index].error->to_failure();
    } else if constexpr (!std::is_void_v<Value>) {
      results[index] = std::move(items[index].enqueued);
    }
  }
  return results;
}

std::vector<ShardId> open_accounts(RoundState& round, const std::vector<std::string>& accounts) {
  std::vector<std::string> records{keys::repair_flag()};
  for (const std::string& account : accounts) {
    records.push_back(keys::account(account));
    records.push_back(keys::entry(account));
    records.push_back(keys::job_counts(account));
  }
  round.transaction().prefetch(std::move(records));

  std::vector<ShardId> shards;
  shards.reserve(accounts.size());
  for (const std::string& account : accounts) {
    shards.push_back(round.serves(account) ? round.account(account).record.shard : kUnlistedShard);
  }
  return shards;
}

}  // namespace

// The items of a batch that go to one server.
template <class Call>
struct BatchRouter::Part {
  Destination destination;
  Call call;
  std::vector<std::size_t> positions;  // In the batch.
  BatchReply reply;
};

Task<Result<std::vector<Result<Enqueued>>>> BatchRouter::enqueue(std::vector<NewJob> jobs) {
  if (!servers_.has_peers()) {
    co_return co_await write_batch(router_, jobs);
  }

  co_await add_accounts(co_await look_up(uncached_accounts(jobs, shards_)));
  auto replies = LEVEE_CO_TRY(co_await write_in_parts<EnqueueCall>(std::move(jobs)));
  co_return to_item_results<Enqueued>(std::move(replies));
}

Task<Result<std::vector<Result<>>>> BatchRouter::report(std::vector<ParsedReport> reports) {
  if (!servers_.has_peers()) {
    co_return co_await write_batch(router_, reports);
  }

  std::vector<FlatReport> flat;
  flat.reserve(reports.size());
  std::ranges::transform(reports, std::back_inserter(flat), FlatReport::of);

  co_await look_up(uncached_accounts(flat, shards_));
  auto replies = LEVEE_CO_TRY(co_await write_in_parts<ReportCall>(std::move(flat)));
  co_return to_item_results<void>(std::move(replies));
}

Task<BatchReply> BatchRouter::write_here(const EnqueueCall& call) {
  co_return to_batch_reply(call.jobs, co_await write_batch(router_, call.jobs, &shards_), shards_);
}

Task<BatchReply> BatchRouter::write_here(const ReportCall& call) {
  std::vector<ParsedReport> parsed;
  parsed.reserve(call.reports.size());
  std::ranges::transform(call.reports, std::back_inserter(parsed), &FlatReport::to_parsed);
  co_return to_batch_reply(call.reports, co_await write_batch(router_, parsed, &shards_), shards_);
}

Task<std::vector<ShardId>> BatchRouter::add_accounts_here(const AddAccountsCall& call) {
  const std::vector<std::string>& accounts = call.accounts;

  std::vector<ShardId> shards;
  const Result<> added = co_await tiers_.default_tier().submit(
      [&](RoundState& round) { shards = open_accounts(round, accounts); },
      {accounts.front(), accounts.size() * kBytesPerNewAccount});
  co_return added ? shards : std::vector(accounts.size(), kUnlistedShard);
}

BatchRouter::Destination BatchRouter::destination_in(SharedTier* shared, ShardId shard) {
  const ServerEntry* const server =
      shared == nullptr ? nullptr : shared->tier.assignment().server_of(shard);
  if (server == nullptr || !shared->links.is_reachable(server->id)) {
    return {};
  }
  return {&shared->links, server->id};
}

// A shard that no tier lists is new, and most likely the default tier's.
BatchRouter::Destination BatchRouter::destination_of(ShardId shard) {
  for (SharedTier& shared : servers_.shared_tiers()) {
    for (const ServerEntry& server : shared.tier.assignment().servers) {
      if (std::ranges::find(server.shards, shard) != server.shards.end()) {
        return destination_in(&shared, shard);
      }
    }
  }
  return destination_in(servers_.with_peers(tiers_.default_tier()), kUnlistedShard);
}

Task<std::vector<std::string>> BatchRouter::look_up(std::vector<std::string> accounts) {
  std::vector<std::string> absent;
  if (accounts.empty() || tiers_.default_tier().is_failing()) {
    co_return absent;
  }

  std::vector<std::string> entry_keys;
  std::ranges::transform(accounts, std::back_inserter(entry_keys), keys::entry);

  std::vector<kv::Value> entries;
  if (!co_await tiers_.default_tier().kv().read(
          [&](kv::Reader& directory) { entries = directory.get_many(entry_keys); })) {
    co_return absent;
  }

  for (std::size_t index = 0; index < accounts.size(); ++index) {
    if (!entries[index]) {
      absent.push_back(std::move(accounts[index]));
    } else if (const auto entry = kv::try_decode<DirectoryEntry>(*entries[index])) {
      shards_.note(accounts[index], entry->shard);
    }
  }
  co_return absent;
}

// One server adds all new accounts, because each changes its shard's count. If this fails, the
// enqueue adds them.
Task<> BatchRouter::add_accounts(std::vector<std::string> accounts) {
  if (accounts.empty()) {
    co_return;
  }

  const AddAccountsCall call{std::move(accounts)};
  const Destination first =
      destination_in(servers_.with_peers(tiers_.default_tier()), kUnlistedShard);

  Result<std::vector<ShardId>> shards;
  if (first.links == nullptr) {
    shards = co_await add_accounts_here(call);
  } else {
    shards = co_await first.links->call(first.server, call);
  }

  if (shards && shards->size() == call.accounts.size()) {
    for (std::size_t index = 0; index < shards->size(); ++index) {
      shards_.note(call.accounts[index], (*shards)[index]);
    }
  }
}

template <class Call, class Item>
Task<Result<std::vector<ItemReply>>> BatchRouter::write_in_parts(std::vector<Item> items) {
  std::vector<Part<Call>> parts;
  std::map<ShardId, Destination> destinations;
  for (std::size_t position = 0; position < items.size(); ++position) {
    const auto [known, is_new] =
        destinations.try_emplace(shards_.find(account_of_item(items[position])));
    if (is_new) {
      known->second = destination_of(known->first);
    }

    auto part = std::ranges::find(parts, known->second, &Part<Call>::destination);
    if (part == parts.end()) {
      part = parts.insert(part, {.destination = known->second});
    }
    items_of_call(part->call).push_back(std::move(items[position]));
    part->positions.push_back(position);
  }

  std::vector<Task<>> writes;
  writes.reserve(parts.size());
  for (Part<Call>& part : parts) {
    writes.push_back(write_part(part));
  }
  co_await run_all(std::move(writes));

  std::vector<ItemReply> replies(items.size());
  std::optional<ReplyError> failure;
  bool has_committed = false;
  for (Part<Call>& part : parts) {
    const std::optional<ReplyError>& error = part.reply.error;
    has_committed = has_committed || !error;
    if (error && (!failure || error->code == Code::kUnknown)) {
      failure = error;
    }

    for (std::size_t index = 0; index < part.positions.size(); ++index) {
      replies[part.positions[index]] =
          error ? ItemReply{.error = error} : std::move(part.reply.items[index]);
    }
  }

  if (failure && !has_committed) {
    co_return failure->to_failure();
  }
  co_return replies;
}

template <class Call>
Task<> BatchRouter::write_part(Part<Call>& part) {
  const auto& [links, server] = part.destination;
  const auto& items = items_of_call(part.call);

  if (links != nullptr) {
    Result<BatchReply> reply = co_await links->call(server, part.call);
    if (reply && (reply->error || reply->items.size() == items.size())) {
      part.reply = std::move(*reply);
      for (std::size_t index = 0; index < items.size() && !part.reply.error; ++index) {
        shards_.note(account_of_item(items[index]), part.reply.items[index].shard);
      }
      co_return;
    }

    if (reply || reply.error().code == Code::kUnknown) {
      const std::string reason = reply ? "its reply makes no sense" : reply.error().message;
      part.reply.error = {Code::kUnknown, "the account's server may have done it: " + reason};
      co_return;
    }
  }
  part.reply = co_await write_here(part.call);
}

}  // namespace levee::queue
