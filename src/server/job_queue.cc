#include "server/job_queue.h"

#include <spdlog/spdlog.h>

#include "base/random.h"
#include "base/text.h"
#include "cluster/own_address.h"
#include "queue/directory/pairing.h"
#include "stores/url.h"

namespace levee::server {
namespace {

queue::Databases as_databases(const JobQueue::Kvs& kvs) {
  queue::Databases databases;
  for (const auto& [tier, kv] : kvs) {
    databases[tier] = kv.get();
  }
  return databases;
}

// Giving the default tier another database would leave the accounts under --data behind.
Result<> check_no_accounts_left_behind(const std::string& url, stores::Opener& opener, Loop& loop) {
  const std::string embedded = LEVEE_TRY(opener.resolve_queue(""));
  if (url == embedded) {
    return {};
  }

  const auto kv = LEVEE_TRY(opener.open_queue(embedded, /*may_create=*/true));
  if (LEVEE_TRY(block_on(loop, queue::is_used(*kv)))) {
    return fail(Code::kFailedPrecondition,
                "the queue in {} has jobs or settings, which --queue default=... would leave "
                "behind: run `levee shards relocate` first, or give another --data",
                embedded);
  }
  return {};
}

Result<JobQueue::Kvs> open_kvs(const QueueSettings& settings, stores::Opener& opener, Loop& loop) {
  stores::TierUrls urls = LEVEE_TRY(settings.urls());
  for (auto& [tier, url] : urls) {
    if (url.empty()) {
      return invalid("--queue gives tier {} no URL", quote(tier));
    }
    url = LEVEE_TRY(opener.resolve_queue(url));
  }

  const auto first = urls.emplace(queue::kDefaultName, LEVEE_TRY(opener.resolve_queue(""))).first;
  LEVEE_TRY(check_no_accounts_left_behind(first->second, opener, loop));

  JobQueue::Kvs kvs;
  for (const auto& [tier, url] : urls) {
    kvs[tier] = LEVEE_TRY(opener.open_queue(url, /*may_create=*/true));
  }
  return kvs;
}

// An empty address if every tier is embedded.
Address any_database_node(const stores::TierUrls& urls) {
  for (const auto& [tier, url] : urls) {
    if (Address node = stores::first_database_node(url); !node.host.empty()) {
      return node;
    }
  }
  return {};
}

}  // namespace

Result<std::unique_ptr<JobQueue>> JobQueue::open(const Settings& settings, bool needs_every_tier,
                                                 stores::Opener& opener, const Context& context) {
  Loop& home = context.home;
  const queue::Options options = LEVEE_TRY(settings.queue.options());
  Kvs kvs = LEVEE_TRY(open_kvs(settings.queue, opener, home));

  const queue::PairedQueue paired =
      LEVEE_TRY(block_on(home, queue::pair_databases(as_databases(kvs), random_number())));
  if (needs_every_tier && !paired.missing_tiers.empty()) {
    const std::string& tier = paired.missing_tiers.begin()->first;
    return fail(Code::kFailedPrecondition, "tier {} has accounts: give --queue {}=URL", quote(tier),
                tier);
  }

  Address node = any_database_node(LEVEE_TRY(settings.queue.urls()));
  return std::make_unique<JobQueue>(std::move(kvs), std::move(node), paired.id, options, context);
}

JobQueue::JobQueue(Kvs kvs, Address database_node, std::uint64_t id, const queue::Options& options,
                   const Context& context)
    : context_(context),
      kvs_(std::move(kvs)),
      database_node_(std::move(database_node)),
      id_(id),
      service_(as_databases(kvs_), options, context.home, scope_, context.clock, context.metrics,
               random_number()),
      job_handlers_(context.dispatcher, service_),
      account_handlers_(context.dispatcher, service_),
      schedule_handlers_(context.dispatcher, service_),
      shard_handlers_(context.dispatcher, service_.shards()),
      peer_handlers_(context.dispatcher, service_) {
  context.dispatcher.add_collector([this](Metrics& scrape) { return gauges_.add_to(scrape); });
}

JobQueue::~JobQueue() {
  leave();
  scope_.stop();
}

void JobQueue::join(const Address& own) {
  if (std::ranges::none_of(kvs_, [](const auto& tier) { return tier.second->is_shared(); })) {
    return;
  }

  Result<std::string> address = own.to_string();
  if (cluster::is_wildcard(own.host)) {
    address = block_on(context_.home, cluster::find_address_towards(database_node_, own.port));
  }
  if (!address) {
    spdlog::warn(
        "this server schedules every shard by itself, because it can't find its own address ({}): "
        "give --grpc an address that the queue's other servers can reach",
        printable(address.error().message));
    return;
  }

  service_.join(peers_.emplace(*address, context_.for_peers, context_.clock), *address);
}

void JobQueue::leave() {
  if (!std::exchange(has_left_, true)) {
    block_on(context_.home, service_.leave());
  }
}

Task<Result<bool>> JobQueue::is_used() const {
  return queue::is_used(default_tier());
}

}  // namespace levee::server
