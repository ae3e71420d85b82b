#include "archive/writing/reply_linker.h"

#include "archive/channels/listing.h"
#include "archive/json/json_object.h"
#include "archive/writing/import_batcher.h"
#include "archive/writing/key_matcher.h"

namespace levee::archive {
namespace {

// Links replies with a sort-merge join. A sort by key puts each message's ID just before the
// replies to it, and a second sort puts the replies back in time order among the other records.
class ReplyLinker {
 public:
  ReplyLinker(Staging& staging, client::Client& client) : staging_(staging), client_(client) {}

  // `id` is the one that the record has or will get, if that is known.
  Result<> add(const StagedRecord& staged, std::optional<std::int64_t> id) {
    const std::string& channel = staged.channel;
    if (id && !staged.key.empty()) {
      LEVEE_TRY(add_parent(sort_key(channel, staged.key), staged.series, *id));
    }
    if (staged.parent_key.empty()) {
      return by_time_.add(staged.encode());
    }

    if (channel != searched_channel_) {
      searched_channel_ = channel;
      LEVEE_TRY(add_stored_parents(channel, staging_.key_name_of(staged.location.file)));
    }
    return by_key_->add(
        sort_key(channel, staged.parent_key).byte(kReply).raw(staged.encode()).view());
  }

  Result<> drain(const VisitStaged& visit) {
    LEVEE_TRY(by_key_->drain([this](std::string_view entry) { return join(entry); }));
    by_key_.reset();
    return by_time_.drain(
        [&](std::string_view bytes) { return visit(StagedRecord::decode(bytes)); });
  }

 private:
  static constexpr std::size_t kMemoryBytes = 48 << 20;
  static constexpr std::uint8_t kParent = 0;
  static constexpr std::uint8_t kReply = 1;

  // Sorts after the files' series, so a stored message is the last choice of parent.
  static constexpr std::uint64_t kStoredSeries = std::numeric_limits<std::uint64_t>::max();

  static ByteWriter sort_key(std::string_view channel, std::string_view key) {
    ByteWriter entry;
    entry.sized(ByteWriter().name(channel).raw(key).view());
    return entry;
  }

  Result<> add_parent(ByteWriter entry, std::uint64_t series, std::int64_t id) {
    return by_key_->add(entry.byte(kParent).varint(series).ascending(id).view());
  }

  // A parent may have come with an earlier import, which left its key in the metadata.
  Result<> add_stored_parents(const std::string& channel, const std::string& key_name) {
    return for_each_page(client_, channel, [&](const v1::ExportMessagesResponse& page) -> Result<> {
      for (const v1::Message& message : page.messages()) {
        const Result<JsonObject> metadata = JsonObject::parse(message.metadata());
        if (metadata && metadata->has(key_name)) {
          LEVEE_TRY(
              add_parent(sort_key(channel, metadata->text(key_name)), kStoredSeries, message.id()));
        }
      }
      return {};
    });
  }

  Result<> join(std::string_view entry) {
    ByteReader in(entry);
    if (const std::string_view key = in.sized(); key != key_) {
      key_ = key;
      ids_by_series_.clear();
    }

    if (in.byte() == kParent) {
      const std::uint64_t series = in.varint();
      ids_by_series_.try_emplace(series, in.ascending());
      return {};
    }

    // Two files can use one key for different messages, so the reply's own file is preferred.
    StagedRecord reply = StagedRecord::decode(in.rest());
    if (!ids_by_series_.empty()) {
      const auto own = ids_by_series_.find(reply.series);
      LEVEE_TRY(link(reply, (own != ids_by_series_.end() ? own : ids_by_series_.begin())->second));
    }
    return by_time_.add(reply.encode());
  }

  Result<> link(StagedRecord& reply, std::int64_t parent) {
    if (!reply.pins_parent) {
      reply.import.message.reply_to = messages::MessageId{parent};
      return {};
    }

    ChatItem pin = pin_item(time_of(reply.id()));
    pin.record.set_channel_id(reply.channel);
    pin.record.mutable_pin()->set_id(parent);
    return staging_.add_chat(reply.location, std::move(pin));
  }

  Staging& staging_;
  client::Client& client_;
  std::string searched_channel_;

  std::unique_ptr<ExternalSorter> by_key_ = std::make_unique<ExternalSorter>(kMemoryBytes);
  ExternalSorter by_time_{kMemoryBytes};

  std::string key_;
  std::map<std::uint64_t, std::int64_t> ids_by_series_;
};

}  // namespace

Result<> drain_with_replies(Staging& staging, const ImportRun& run, const VisitStaged& visit) {
  if (!staging.has_parent_keys()) {
    return drain_with_keys_matched(staging, run, visit);
  }

  // The store chooses the ID of a message that has none, and tells it in a dry run.
  ReplyLinker linker(staging, run.client);
  ImportBatcher dry_run(
      run.client, true, [&](const StagedRecord& staged, const messages::ImportResult& result) {
        const bool has_id = result && result->id != kIdOfRepeat;
        return linker.add(staged, has_id ? std::optional(number(result->id)) : std::nullopt);
      });

  std::uint64_t count = 0;
  LEVEE_TRY(drain_with_keys_matched(staging, run, [&](StagedRecord&& staged) {
    if (++count % kProgressEvery == 0) {
      run.observer.on_progress({"linking", count, 1.0 * count / staging.record_count()});
    }
    return staging.has_keys_without_id() ? dry_run.add(std::move(staged))
                                         : linker.add(staged, number(staged.id()));
  }));

  LEVEE_TRY(dry_run.flush());
  return linker.drain(visit);
}

}  // namespace levee::archive
