#include "engines/cql/messages/message_store.h"

#include <atomic>

#include <spdlog/spdlog.h>

#include "engines/cql/messages/channel_index.h"
#include "engines/cql/messages/channel_list.h"
#include "engines/cql/messages/lookups.h"
#include "engines/cql/messages/overwrite.h"
#include "engines/cql/messages/range_reader.h"
#include "engines/cql/messages/record_drop.h"
#include "engines/cql/messages/side_reader.h"
#include "engines/cql/messages/token_scan.h"
#include "engines/cql/messages/writer.h"
#include "engines/cql/notes.h"
#include "engines/cql/schema/schema.h"

namespace levee::cql {

using messages::MessageId;
using messages::Version;

namespace {

class CqlMessageStore final : public messages::MessageStore {
 public:
  CqlMessageStore(Url url, std::unique_ptr<Session> session)
      : url_(std::move(url)), session_(std::move(session)) {}

  // Connects, and opens the schema. One caller at a time.
  Task<Result<Buckets>> open() {
    const Datacenter local = LEVEE_CO_TRY(co_await session_->connect());
    buckets_ = LEVEE_CO_TRY(co_await open_schema(*session_, url_, local));
    is_open_ = true;

    spdlog::info("messages are in keyspace {}, through datacenter {}", url_.keyspace, local.name);
    co_return *buckets_;
  }

  bool is_shared() const override { return true; }

  Task<Result<std::optional<std::chrono::hours>>> bucket_width() override {
    const Buckets buckets = LEVEE_CO_TRY(co_await ensure_open());
    co_return std::chrono::floor<std::chrono::hours>(time_of(buckets.first_id(1)) -
                                                     time_of(buckets.first_id(0)));
  }

  Task<Result<>> apply(std::span<const messages::ChannelWrites> writes) override {
    const Buckets buckets = LEVEE_CO_TRY(co_await ensure_open());
    co_return co_await apply_writes(*session_, buckets, listed_, writes);
  }

  Task<Result<Version>> high_water(std::string_view channel) override {
    const Buckets buckets = LEVEE_CO_TRY(co_await ensure_open());
    co_return co_await read_high_water(*session_, buckets, channel);
  }

  Task<Result<MessageId>> purged_before(std::string_view channel) override {
    LEVEE_CO_TRY(co_await ensure_open());
    const ChannelHead head = LEVEE_CO_TRY(co_await read_head(*session_, channel));
    co_return head.purged_before;
  }

  Task<Result<std::vector<std::optional<messages::Row>>>> find(
      std::string_view channel, std::span<const MessageId> ids) override {
    const Buckets buckets = LEVEE_CO_TRY(co_await ensure_open());
    co_return co_await find_rows(*session_, buckets, channel, ids);
  }

  Task<Result<std::vector<std::optional<MessageId>>>> find_nonces(
      std::string_view channel, std::span<const messages::Nonce> nonces) override {
    LEVEE_CO_TRY(co_await ensure_open());
    co_return co_await find_nonce_ids(*session_, channel, nonces);
  }

  Task<Result<messages::RowSlice>> read(std::string_view channel,
                                        messages::RowQuery query) override {
    const Buckets buckets = LEVEE_CO_TRY(co_await ensure_open());
    co_return co_await read_range(*session_, buckets, channel, query);
  }

  Task<Result<std::vector<messages::ChangeRecord>>> read_changes(std::string_view channel,
                                                                 Version after,
                                                                 std::size_t limit) override {
    LEVEE_CO_TRY(co_await ensure_open());
    co_return co_await read_change_records(*session_, channel, after, limit);
  }

  Task<Result<std::vector<std::optional<messages::SideRecord>>>> find_side(
      std::span<const messages::SideKey> keys) override {
    LEVEE_CO_TRY(co_await ensure_open());
    co_return co_await find_side_records(*session_, keys);
  }

  Task<Result<messages::SideSlice>> read_side(messages::SideQuery query) override {
    LEVEE_CO_TRY(co_await ensure_open());
    co_return co_await read_side_range(*session_, std::move(query));
  }

  Task<Result<std::vector<std::string>>> channels(std::string_view after,
                                                  std::size_t limit) override {
    const Buckets buckets = LEVEE_CO_TRY(co_await ensure_open());
    co_return co_await list_channels_in_use(*session_, buckets, {.after = after, .limit = limit});
  }

  Task<Result<std::vector<std::string>>> account_channels(std::string_view account,
                                                          std::string_view after,
                                                          std::size_t limit) override {
    const Buckets buckets = LEVEE_CO_TRY(co_await ensure_open());
    co_return co_await list_channels_in_use(*session_, buckets, {account, after, limit});
  }

  Task<Result<std::vector<messages::ScanRange>>> split(std::size_t wanted) override {
    co_return store_ranges().split(wanted);
  }

  std::vector<messages::ScanRange> subdivide(const messages::ScanRange& range) const override {
    return store_ranges().subdivide(range);
  }

  std::string describe(const messages::ScanRange& range) const override {
    return store_ranges().describe(range);
  }

  Task<Result<messages::ScanPage>> scan(const messages::ScanRange& range,
                                        std::size_t limit) override {
    LEVEE_CO_TRY(co_await ensure_open());
    co_return co_await scan_tokens(*session_, range, limit);
  }

  Task<Result<std::vector<messages::ScanRange>>> sweep_ranges() override {
    co_return ranges_to_sweep();
  }

  Task<Result<>> drop(std::span<const messages::ChannelWrites> records) override {
    const Buckets buckets = LEVEE_CO_TRY(co_await ensure_open());
    co_return co_await drop_records(*session_, buckets, listed_, records);
  }

  Task<Result<std::optional<messages::EngineRemainder>>> remainder() override {
    co_return remainder_in(url_);
  }

  Task<Result<>> overwrite(std::string_view channel, std::span<const messages::Row> rows) override {
    const Buckets buckets = LEVEE_CO_TRY(co_await ensure_open());
    co_return co_await overwrite_rows(*session_, buckets, channel, rows);
  }

  Task<Result<>> overwrite_side(std::span<const messages::SideRecord> records) override {
    const Buckets buckets = LEVEE_CO_TRY(co_await ensure_open());
    co_return co_await overwrite_side_records(*session_, buckets, listed_, records);
  }

  Task<Result<>> write_notes(std::string_view note_namespace, std::span<const messages::Note> notes,
                             Time stamp) override {
    LEVEE_CO_TRY(co_await ensure_open());
    co_return co_await cql::write_notes(*session_, note_namespace, notes, stamp);
  }

  Task<Result<std::vector<messages::Note>>> read_notes(std::string_view note_namespace,
                                                       std::string_view after,
                                                       std::size_t limit) override {
    LEVEE_CO_TRY(co_await ensure_open());
    co_return co_await list_notes(*session_, note_namespace, after, limit);
  }

 private:
  // Opens the store if that has not succeeded yet. One caller tries at a time, and the others fail
  // at once.
  Task<Result<Buckets>> ensure_open() {
    if (is_open_) {
      co_return *buckets_;
    }
    if (is_opening_.exchange(true)) {
      co_return fail(Code::kUnavailable, "CQL cluster: still connecting to {}",
                     fmt::join(url_.nodes, ","));
    }

    Result<Buckets> opened = co_await open();
    if (!opened) {
      opened.error().code = Code::kUnavailable;
      is_opening_ = false;
    }
    co_return opened;
  }

  const Url url_;
  const std::unique_ptr<Session> session_;
  ListingCache listed_;

  std::atomic<bool> is_opening_ = false;
  std::atomic<bool> is_open_ = false;
  std::optional<Buckets> buckets_;  // Written once, before is_open_.
};

}  // namespace

Task<Result<std::unique_ptr<messages::MessageStore>>> open_message_store(
    Url url, ConnectOptions connect_options, Metrics& metrics) {
  std::unique_ptr<Session> session = LEVEE_CO_TRY(Session::create(url, connect_options, metrics));
  auto store = std::make_unique<CqlMessageStore>(url, std::move(session));

  if (const Result<Buckets> opened = co_await store->open(); !opened) {
    if (opened.error().code != Code::kUnavailable) {
      co_return Failure(opened.error());
    }
    spdlog::warn("messages are unavailable until {} can serve. {}", fmt::join(url.nodes, ","),
                 opened.error().message);
  }
  co_return std::move(store);
}

}  // namespace levee::cql
