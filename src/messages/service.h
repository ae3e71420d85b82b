#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "base/loop.h"
#include "base/metrics.h"
#include "base/scope.h"
#include "messages/channel.h"
#include "messages/feed/feed.h"
#include "messages/pages/page.h"

namespace levee::activity {
class Tracker;
struct ChannelTally;
}  // namespace levee::activity

namespace levee::messages {

struct ServiceOptions {
  int node_id = 0;

  // Needed wherever another process may write to the store. It then gives the node ID.
  ChannelOwnership* ownership = nullptr;

  // For all loops together. A shared store gets no cache.
  std::size_t page_cache_bytes = 64 << 20;

  // On a shared store, how far apart the queries for one contended page start.
  Duration read_spacing = std::chrono::milliseconds(3);

  // If set, it is told of each write, and of each page that is read from the store.
  activity::Tracker* tracker = nullptr;
};

// Turns a page into a reply. A plain function, so that its address can be part of a key.
using PageEncoder = std::string (*)(std::string_view channel, const Page& page);

struct FeedQuery {
  std::optional<Cursor> after;  // Absent means now.
  std::size_t limit = kDefaultFeedLimit;
  Duration wait{0};
};

// Message history, with the promises of docs/architecture.md, on any store.
//
// Call it from any of the loops, with names and sizes already checked. Arguments must outlive the
// call. Stop the loops before it is destroyed, and destroy them after.
class Service {
 public:
  Service(LiveStore& store, Loops& loops, Clock& clock, Metrics& metrics, ServiceOptions options);
  ~Service();

  // With an `ownership`, call this before the loops stop. Blocks until background work has ended.
  void stop() { scope_.stop(); }

  // Carries out the writes in order, and gives a result for each.
  Task<Result<std::vector<WriteResult>>> write(std::string_view channel, std::vector<Write> writes);
  Task<WriteResult> write(std::string_view channel, Write write);

  Task<Result<std::vector<ImportResult>>> import(std::string_view channel,
                                                 std::vector<Import> imports);

  Task<Result<Message>> get(std::string_view channel, MessageId id);
  Task<Result<EncodedPage>> page(std::string_view channel, PageQuery query, PageEncoder encode);

  // Waits up to `query.wait` for a change, or until a stop. An empty feed is caught up.
  Task<Result<Feed>> changes(std::string_view channel, FeedQuery query, std::stop_token stop);

  // Plain reads of the store, for export and for lists.
  Task<Result<RowSlice>> read(std::string_view channel, RowQuery query);
  Task<Result<std::vector<std::string>>> channels(std::string_view after, std::size_t limit);
  Task<Result<std::optional<std::chrono::hours>>> bucket_width() { return store_.bucket_width(); }

  // Empties the page caches. Call it when the messages have moved to another store, from any
  // thread.
  void forget_pages() { generations_.advance_all(); }

 private:
  struct LoopState;

  // Runs `work`, which takes the Channel and returns a Task, on the loop that owns the channel,
  // and as the channel's tenant.
  template <class Work>
  std::invoke_result_t<Work, Channel&> with_channel(std::string_view name, Work work);

  LoopState& local();
  Task<> keep_resolving();
  void track(std::string_view channel, const activity::ChannelTally& tally);
  Duration spacing() const { return store_.is_shared() ? read_spacing_ : Duration(0); }
  Task<Result<EncodedPage>> cached_page(std::string_view channel, const std::string& key,
                                        PageQuery query, PageEncoder encode);
  Task<Result<EncodedPage>> query_page(Channel& channel, PageQuery query, PageEncoder encode);
  Task<Result<Version>> horizon_of(Channel& channel);
  Task<Result<Feed>> follow(Channel& channel, FeedQuery query, std::stop_token stop);
  Task<Result<Feed>> query_feed(Channel& channel, Version after, std::size_t limit);

  LiveStore& store_;
  Loops& loops_;
  Clock& clock_;
  const int node_id_;
  const Duration read_spacing_;
  activity::Tracker* const tracker_;
  Sequence sequence_;
  Generations generations_;
  std::vector<std::unique_ptr<LoopState>> states_;
  Counter& pages_queried_;
  Scope scope_;
};

}  // namespace levee::messages
