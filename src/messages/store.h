#pragma once

#include <chrono>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "base/task.h"
#include "messages/message.h"
#include "messages/scan.h"
#include "messages/side.h"
#include "messages/sweepable.h"

namespace levee::messages {

// A store keeps these at least this long, counted from the time in the version or the ID.
inline constexpr auto kChangeRetention = std::chrono::days(7);
inline constexpr auto kNonceRetention = std::chrono::hours(1);

// The record that an edit, delete or purge leaves for the change feed. A send is its own record,
// but one that became visible late also gets a kEdited, which says "read this message again".
struct ChangeRecord {
  // kUpdated says that the message's Summary has changed.
  //
  // An import's rows lie behind the feed's cursors. So a turn that stores some also leaves two
  // kImported, with its oldest and its newest ID. They are for the search index, not for clients.
  enum class Kind { kEdited = 1, kDeleted = 2, kPurged = 3, kUpdated = 4, kImported = 5 };

  bool has_known_kind() const { return kind >= Kind::kEdited && kind <= Kind::kImported; }
  bool is_import() const { return kind == Kind::kImported; }

  Version version{};
  Kind kind = Kind::kEdited;
  MessageId id{};  // For a purge, the ID before which all was purged.

  bool operator==(const ChangeRecord&) const = default;
};

struct Nonce {
  std::string author_id;
  std::string text;

  auto operator<=>(const Nonce&) const = default;
};

struct NonceRecord {
  Nonce nonce;
  MessageId id{};

  bool operator==(const NonceRecord&) const = default;
};

// Writes to one channel. An ID appears in `rows` at most once, and a key in `side`.
struct ChannelWrites {
  std::string channel;
  std::vector<Row> rows;
  std::vector<ChangeRecord> changes;
  std::vector<NonceRecord> nonces;
  std::optional<MessageId> purge_before;
  std::vector<SideRecord> side;  // Each names its own scope, which need not be `channel`.

  bool empty() const {
    return rows.empty() && changes.empty() && nonces.empty() && !purge_before && side.empty();
  }
};

enum class Order { kNewestFirst, kOldestFirst };

struct RowQuery {
  // Both are included. If they cross, the range is empty.
  MessageId oldest = kBeforeAll;
  MessageId newest = kAfterAll;

  Order order = Order::kNewestFirst;
  std::size_t limit = 1;  // At least 1.

  // Reading stops after the row whose `size_bytes` takes the sum to this.
  std::size_t max_bytes = 3 << 20;

  bool with_markers = false;

  // If false, rows with a `reply_to` are skipped, with the same bound on the work as markers are.
  bool with_replies = true;
};

struct RowSlice {
  std::vector<Row> rows;

  // The last ID that was looked at; absent only if the range holds nothing further. A store may
  // stop early, even with no rows, to bound its work on deleted ones, but it always advances.
  std::optional<MessageId> stopped_at;

  // False only if no row here has a record in Space::kSummaries. An engine gives false for a
  // channel that has never had one, and learns that without a further round trip.
  bool may_have_summaries = true;
};

struct SideQuery {
  SideList list;

  // `from` is included, and `to` is not. An empty one is no bound.
  std::string from;
  std::string to;

  Order order = Order::kOldestFirst;  // Lowest key first. kNewestFirst is highest first.
  std::size_t limit = 1;              // At least 1.

  // Reading stops after the record whose `size_bytes` takes the sum to this.
  std::size_t max_bytes = 3 << 20;

  bool with_markers = false;  // Not for a transient space.
};

struct SideSlice {
  std::vector<SideRecord> records;

  // As RowSlice::stopped_at. Go on with `from = key_after(*stopped_at)`, or `to = *stopped_at`.
  std::optional<std::string> stopped_at;
};

struct ScanPage {
  std::vector<ChannelWrites> writes;
  std::optional<ScanRange> rest;
};

// A small key-value record that a store keeps beside the messages, in a namespace. Migrations and
// the ring keep their state in notes.
struct Note {
  std::string key;  // UTF-8, and not empty.
  std::string bytes;

  bool operator==(const Note&) const = default;
};

// Where message history is kept. It decides nothing: IDs, versions and the order of a channel's
// writes come from the service. testing/conformance.h holds every engine to this contract.
//
// Any loop may call it, and arguments must outlive the call. A failed read is kUnavailable. A
// failed write is kUnavailable if nothing was written, and otherwise kUnknown.
class LiveStore {
 public:
  virtual ~LiveStore() = default;

  // Whether other processes may write to it too, which rules out caching what it returns.
  virtual bool is_shared() const = 0;

  // The time that one of a channel's partitions spans, if the store has partitions.
  virtual Task<Result<std::optional<std::chrono::hours>>> bucket_width() { co_return std::nullopt; }

  // Makes the writes durable, and visible to every later read. Of two rows with one ID a marker
  // wins, and otherwise the higher version; a purge hides all older IDs for good. So writes may be
  // applied twice, late or in any order, with the same outcome.
  //
  // After kUnknown any part may have landed, but a row is whole, and never there without its nonce.
  // A channel's side records are written after its rows. A store that isn't shared writes all of
  // one ChannelWrites or none of it.
  virtual Task<Result<>> apply(std::span<const ChannelWrites> writes) = 0;

  // The channel's high-water mark: a value at or above every ID and version written to it, across
  // restarts. It may be higher, but not much above the newest in the whole store. For a channel
  // without writes it may be kBeforeAll. A shared store need not count side records' versions.
  // A store that isn't shared has one mark for all its channels.
  virtual Task<Result<Version>> high_water(std::string_view channel) = 0;

  // The highest `purge_before` so far, or kBeforeAll.
  virtual Task<Result<MessageId>> purged_before(std::string_view channel) = 0;

  // One entry for each ID, in order: its row or marker, or nothing if it is unknown or purged.
  virtual Task<Result<std::vector<std::optional<Row>>>> find(std::string_view channel,
                                                             std::span<const MessageId> ids) = 0;

  virtual Task<Result<std::vector<std::optional<MessageId>>>> find_nonces(
      std::string_view channel, std::span<const Nonce> nonces) = 0;

  virtual Task<Result<RowSlice>> read(std::string_view channel, RowQuery query) = 0;

  // The oldest `limit` records with a version above `after`. Fewer means that there are no more.
  virtual Task<Result<std::vector<ChangeRecord>>> read_changes(std::string_view channel,
                                                               Version after,
                                                               std::size_t limit) = 0;

  // One entry for each key, in order: its record or marker, or nothing. Keys may repeat, and may be
  // of any lists. A purge hides no side record.
  virtual Task<Result<std::vector<std::optional<SideRecord>>>> find_side(
      std::span<const SideKey> keys) = 0;

  // A part of one list, in the order of the keys' bytes.
  virtual Task<Result<SideSlice>> read_side(SideQuery query) = 0;

  // The channels that have had a row, a purge, or a record in a space that `lists_channel`, in an
  // order of the store's choosing: up to `limit` that follow `after`, which is empty at the start.
  // Fewer means that there are no more. A channel that has had a purge is left out while it has no
  // row or marker above the purge, and only markers in those spaces.
  virtual Task<Result<std::vector<std::string>>> channels(std::string_view after,
                                                          std::size_t limit) = 0;

  // Those of them whose `account_of` is `account`, in the order of their bytes. It doesn't read the
  // channels of other accounts one by one.
  virtual Task<Result<std::vector<std::string>>> account_channels(std::string_view account,
                                                                  std::string_view after,
                                                                  std::size_t limit) = 0;
};

// What an engine implements: a LiveStore that can also be moved to another.
class MessageStore : public LiveStore, public Scannable, public Sweepable {
 public:
  // About `limit` records from the start of the range, as the writes that would recreate them:
  // rows, markers, purges, changes, nonces and side records. Side records and their markers come
  // with their scope as the `channel`. A page can be empty while more follows.
  virtual Task<Result<ScanPage>> scan(const ScanRange& range, std::size_t limit) = 0;

  // As `apply`, for a scanned page. An engine may have a quicker way to take many rows.
  virtual Task<Result<>> load(std::span<const ChannelWrites> writes) { return apply(writes); }

  // Puts these rows in place whatever is there, markers and higher versions included. It is for
  // repairing a store that someone has changed by hand. Writes that are made after it count as
  // usual.
  virtual Task<Result<>> overwrite(std::string_view channel, std::span<const Row> rows) = 0;
  virtual Task<Result<>> overwrite_side(std::span<const SideRecord> records) = 0;

  // Writes notes durably in a namespace. A note with no bytes erases its key. Each write to a key
  // must have a later stamp than the last. An erased note may come back, so nothing may depend on
  // its absence.
  virtual Task<Result<>> write_notes(std::string_view note_namespace, std::span<const Note> notes,
                                     Time stamp) = 0;

  // In order of key. Fewer than `limit` means that there are no more.
  virtual Task<Result<std::vector<Note>>> read_notes(std::string_view note_namespace,
                                                     std::string_view after, std::size_t limit) = 0;
};

}  // namespace levee::messages
