#include "server/job_queue.h"

#include "base/random.h"
#include "base/text.h"
#include "queue/directory/pairing.h"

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

  return std::make_unique<JobQueue>(std::move(kvs), paired.id, options, context);
}

JobQueue::JobQueue(Kvs kvs, std::uint64_t id, const queue::Options& options, const Context& context)
    : kvs_(std::move(kvs)),
      id_(id),
      service_(as_databases(kvs_), options, context.home, scope_, context.clock, context.metrics,
               random_number()),
      job_handlers_(context.dispatcher, service_),
      account_handlers_(context.dispatcher, service_),
      shard_handlers_(context.dispatcher, service_.shards()) {}

Task<Result<bool>> JobQueue::is_used() const {
  return queue::is_used(default_tier());
}

}  // namespace levee::server
