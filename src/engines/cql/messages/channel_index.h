#pragma once

#include <cstddef>
#include <optional>
#include <string_view>
#include <vector>

#include "engines/cql/schema/buckets.h"
#include "engines/cql/session.h"
#include "messages/store.h"

// Reads of the table `channels`, which lists the buckets that hold a channel's messages. A bucket
// is listed before its first row is written, so a listed bucket may be empty, but every row is in a
// listed bucket.
namespace levee::cql {

struct ChannelHead {
  messages::MessageId purged_before = messages::kBeforeAll;

  // Covers edits, deletes and purges. Sends don't update it, because the newest row's ID covers
  // them.
  messages::Version high_water = messages::kBeforeAll;

  std::optional<Bucket> newest_bucket;
};

Task<Result<ChannelHead>> read_head(Session& session, std::string_view channel);

struct BucketQuery {
  Bucket oldest;  // Both are included.
  Bucket newest;
  messages::Order order;
  std::size_t limit;
};

struct BucketList {
  std::vector<Bucket> buckets;

  // These are known only if there is a bucket.
  messages::MessageId purged_before = messages::kBeforeAll;
  bool has_summaries = false;
};

Task<Result<BucketList>> list_buckets(Session& session, std::string_view channel,
                                      BucketQuery query);

// Up to `limit` of the channels that follow `after`, in the order of their tokens.
Task<Result<std::vector<std::string>>> list_channels(Session& session, std::string_view after,
                                                     std::size_t limit);

}  // namespace levee::cql
