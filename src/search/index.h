#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "base/task.h"
#include "messages/policy/policies.h"
#include "search/text/query.h"

namespace levee::search {

// Both ends are included.
struct IdRange {
  messages::MessageId oldest = messages::kBeforeAll;
  messages::MessageId newest = messages::kAfterAll;

  bool operator==(const IdRange&) const = default;
};

// What an index keeps of one version of a message. It holds neither the text nor the author's name.
struct Document {
  messages::MessageId id{};
  messages::Version version{};
  messages::UserDigest author{};
  std::string terms;  // As `terms_of` gives them.
};

struct Deletion {
  messages::MessageId id{};
  messages::Version version{};  // That of the edit or the delete.
};

// Changes to one channel, which take effect in the order of these members.
struct ChannelUpdate {
  std::string channel;

  // Removes the documents in this range. A purge gives only this, and a scan also what it has read.
  std::optional<IdRange> replaced;

  // An edited message is in both lists.
  std::vector<Deletion> deleted;
  std::vector<Document> added;

  // Bytes that say how far the channel is indexed. Empty ones remove the channel's checkpoint.
  std::optional<std::string> checkpoint;
};

struct Hit {
  std::string channel;
  messages::MessageId id{};

  bool operator==(const Hit&) const = default;
};

// The order of results: newest first, and equal IDs by the bytes of their channels' names.
inline bool comes_before(const Hit& left, const Hit& right) {
  return left.id != right.id ? left.id > right.id : left.channel < right.channel;
}

struct IndexQuery {
  std::string account;
  std::vector<std::string> channels;  // All of that account. None means any of its channels.
  Query query;                        // Without required phrases, all that isn't excluded matches.
  std::optional<messages::UserDigest> author;
  IdRange ids;
  std::optional<Hit> after;  // Only hits that this comes before.
  std::size_t limit = 1;
};

// Changes whenever an index that was lost or damaged has been replaced by an empty one.
enum class IndexId : std::uint64_t {};

struct Hits {
  std::vector<Hit> hits;  // Distinct and in order. Fewer than the limit means that none is left.
  IndexId index{};        // The index that gave them.
};

// An inverted index of messages, for all accounts. It decides nothing, and all that it holds can be
// made again from the store. testing/conformance.h holds every engine to this contract.
//
// Any loop may call it, and calls may overlap, but not two `apply`s for one account. Arguments must
// outlive the call. Work is charged to the caller's tenant. A failure is kUnavailable, and never a
// partial answer. After a failed write, any part of it may have taken effect, but a checkpoint
// never survives without the updates that came before it.
class Index {
 public:
  virtual ~Index() = default;

  // Creates an empty index if there is none, or if it has been found damaged.
  virtual Task<Result<IndexId>> open() = 0;

  // Applies the updates in order. They are all of one account, which is in `accounts` from then on.
  // A document may be added twice. Fails unless the index is still `expected`, so that nothing
  // meant for a lost index reaches its replacement.
  virtual Task<Result<>> apply(IndexId expected, std::span<const ChannelUpdate> updates) = 0;

  // Makes what has been applied durable, and visible to the reads below.
  virtual Task<Result<>> commit() = 0;

  virtual Task<Result<Hits>> find(const IndexQuery& query) = 0;

  // These two give up to `limit` names that follow `after`, in the order of their bytes. They list
  // whatever has a document or a checkpoint, and until an `expunge` maybe what has had one.
  virtual Task<Result<std::vector<std::string>>> accounts(std::string_view after,
                                                          std::size_t limit) = 0;
  virtual Task<Result<std::vector<std::string>>> channels(std::string_view account,
                                                          std::string_view after,
                                                          std::size_t limit) = 0;

  // One entry for each channel, which is empty if it has no checkpoint. They are of one account.
  virtual Task<Result<std::vector<std::string>>> checkpoints(
      std::span<const std::string> channels) = 0;

  // Removes the subject's documents with IDs up to `cutoff`, including any that await a commit. A
  // channel or an account loses its checkpoints too.
  virtual Task<Result<>> erase(const messages::Subject& subject, messages::Version cutoff) = 0;

  // Commits, and returns once all that was removed before the call is in none of the index's files.
  // That may take minutes, while the other calls go on. A stop makes it fail.
  virtual Task<Result<>> expunge(std::stop_token stop) = 0;
};

}  // namespace levee::search
