#include "archive/formats/json_document.h"

#include <set>

#include "archive/discord/chat_exporter.h"
#include "archive/formats/json_lines.h"
#include "archive/json/escapes.h"
#include "archive/json/json_stream.h"
#include "archive/slack/record.h"
#include "archive/telegram/chat.h"
#include "archive/text/ascii.h"

namespace levee::archive {
namespace {

// Receives the records of one list, and queues them until their format is known.
class MessageList {
 public:
  using ReadRecord = std::function<Result<>(const RecordLocation& location, std::string_view json)>;

  explicit MessageList(const SourceFile& source) : source_(source) {}

  bool has_reader() const { return read_ != nullptr; }
  std::uint64_t size() const { return size_; }

  Result<> add(std::uint64_t line, const Result<std::string_view>& json) {
    const RecordLocation location = source_.at(line, ++size_);
    if (has_reader()) {
      return json ? read_(location, *json) : source_.sink.add(location, Failure(json.error()));
    }

    // No JSON value is empty, so an empty text can stand for a record that was too long.
    ByteWriter encoded;
    return waiting_.add(location.encode(encoded).raw(json.value_or("")).view());
  }

  Result<> read_with(ReadRecord read) {
    read_ = std::move(read);
    return waiting_.drain([this](std::string_view encoded) {
      ByteReader in(encoded);
      const RecordLocation location = RecordLocation::decode(in);
      return in.at_end() ? source_.sink.add(location, too_long("record"))
                         : read_(location, in.rest());
    });
  }

  // `convert` turns a record's JsonObject into a Result<ImportRecord>.
  template <class Convert>
  Result<> convert_with(Convert convert) {
    return read_with([this, convert = std::move(convert)](const RecordLocation& location,
                                                          std::string_view json) mutable {
      Result<JsonObject> fields = JsonObject::parse(json);
      return source_.sink.add(location,
                              fields ? convert(std::move(*fields)) : Failure(fields.error()));
    });
  }

 private:
  const SourceFile& source_;
  ReadRecord read_;
  SpillQueue waiting_;
  std::uint64_t size_ = 0;
};

// With kNotFound, a file that the user didn't name is skipped and doesn't count as failed.
Failure not_an_export(Code code = Code::kNotFound) {
  return fail(code, "this JSON is not an export of Slack, Discord, Telegram or Levee");
}

// Reads a document whose root is a list: of Slack's, Discord's or Levee's messages, or of Slack's
// channels or users.
class RootListVisitor final : public JsonVisitor {
 public:
  RootListVisitor(const SourceFile& source, PendingExports& pending)
      : source_(source), pending_(pending), list_(source) {}

  Action choose_action(std::string_view path, ValueKind /*kind*/) override {
    return path.empty() ? Action::kEnter : Action::kCapture;
  }

  Result<> on_value(std::string_view /*path*/, std::uint64_t line,
                    Result<std::string_view> json) override {
    constexpr std::uint64_t kRecordsToTry = 20;

    if (!list_.has_reader()) {
      LEVEE_TRY(recognise(JsonObject::parse(json.value_or("")).value_or(JsonObject())));
    }
    if (!list_.has_reader() && list_.size() == kRecordsToTry) {
      return not_an_export();
    }
    return list_.add(line, json);
  }

  Result<> on_leave(std::string_view /*path*/) override {
    const bool is_expected = source_.is_named || slack::is_day_file(source_.path) ||
                             DiscordPackages::is_message_file(source_.path);
    const bool holds_messages = list_.size() == 0 ? is_expected : list_.has_reader() && !is_index_;
    return holds_messages ? Result<>() : not_an_export();
  }

 private:
  Result<> recognise(const JsonObject& record) {
    if (record.has("author_id") && (record.has("channel_id") || record.has("timestamp"))) {
      source_.state().product = Product::kOther;
      return list_.read_with([this](const RecordLocation& location, std::string_view json) {
        return add_native_record(source_, location, read_native_record(json));
      });
    }

    if (DiscordPackages::is_message(record) || DiscordPackages::is_message_file(source_.path)) {
      return list_.read_with([this](const RecordLocation& location, std::string_view json) {
        const Result<JsonObject> message = JsonObject::parse(json);
        return message ? pending_.packages.defer(source_, location, *message)
                       : source_.sink.add(location, Failure(message.error()));
      });
    }

    if (slack::is_message(record) || slack::is_day_file(source_.path)) {
      if (slack::is_message(record)) {
        source_.state().product =
            slack::is_day_file(source_.path) ? Product::kSlack : Product::kOther;
      }
      return list_.read_with([this](const RecordLocation& location, std::string_view json) {
        return pending_.workspaces.defer(source_, location, json);
      });
    }

    if (slack::is_index_file(source_.path) && record.has("id")) {
      is_index_ = true;
      return list_.read_with([this](const RecordLocation& location, std::string_view json) {
        return pending_.workspaces.describe(source_, location,
                                            JsonObject::parse(json).value_or(JsonObject()));
      });
    }
    return {};
  }

  const SourceFile& source_;
  PendingExports& pending_;
  MessageList list_;
  bool is_index_ = false;
};

// Reads a document that is one chat, as an object with its `messages`, or Telegram's lists of
// chats.
class ChatVisitor final : public JsonVisitor {
 public:
  ChatVisitor(const SourceFile& source, DiscordPackages& packages)
      : source_(source), packages_(packages) {}

  Action choose_action(std::string_view path, ValueKind kind) override {
    if (is_chat(path) && kind == ValueKind::kObject) {
      header_ = {};
      list_.reset();
      return Action::kEnter;
    }
    if (path == "/chats" || path == "/left_chats" || path == "/chats/list" ||
        path == "/left_chats/list") {
      return Action::kEnter;
    }
    if (path.ends_with("/messages/*")) {
      return Action::kCapture;
    }

    const std::size_t slash = path.rfind('/');
    if (slash == std::string_view::npos || !is_chat(path.substr(0, slash))) {
      return Action::kSkip;
    }

    const std::string_view name = path.substr(slash + 1);
    if (name == "messages" && kind == ValueKind::kList) {
      list_.emplace(source_);
      return Action::kEnter;
    }
    return std::ranges::count(kHeaderMembers, name) > 0 ? Action::kCapture : Action::kSkip;
  }

  Result<> on_value(std::string_view path, std::uint64_t line,
                    Result<std::string_view> json) override {
    if (path.ends_with("/messages/*") && list_) {
      LEVEE_TRY(list_->size() == 0 ? recognise() : Result<>());
      return list_->add(line, json);
    }

    const std::string_view name = path.substr(path.rfind('/') + 1);
    const Result<JsonObject> member =
        json ? JsonObject::parse(fmt::format(R"({{"{}":{}}})", name, *json))
             : Failure(json.error());
    if (!member) {
      return invalid("line {}: {} can't be read: {}", line, name, member.error().message);
    }
    header_.add_all(*member);
    return {};
  }

  Result<> on_leave(std::string_view path) override {
    if (is_chat(path) && list_ && !list_->has_reader()) {
      LEVEE_TRY(!path.empty() || (header_.has("type") && header_.has("name")) ? read_as_telegram()
                                                                              : recognise());
    }

    if (path.empty() && !has_found_chat_) {
      if (DiscordPackages::is_description(source_.path)) {
        packages_.describe(source_, header_);
        return {};
      }
      const bool has_messages = list_ && list_->size() > 0;
      return not_an_export(has_messages ? Code::kInvalidArgument : Code::kNotFound);
    }
    return {};
  }

 private:
  static constexpr std::array<std::string_view, 6> kHeaderMembers = {
      "id", "name", "type", "guild", "channel", "recipients"};

  static bool is_chat(std::string_view path) {
    return path.empty() || path == "/chats/list/*" || path == "/left_chats/list/*";
  }

  // Detects the format from the members read so far. Exports put them all before the messages, but
  // a program that rewrites JSON may reorder them.
  Result<> recognise() {
    if (discord_exporter::ChannelHeader::is_described_by(header_)) {
      has_found_chat_ = true;
      source_.state().product = Product::kDiscordExporter;

      const discord_exporter::ChannelHeader channel(header_);
      if (std::optional<ChatItem> topic = discord_exporter::topic_of(channel)) {
        LEVEE_TRY(source_.sink.add_chat(source_.at(1), std::move(*topic)));
      }
      return list_->convert_with(
          [channel, times = TimeReader(source_)](JsonObject message) mutable {
            return discord_exporter::to_record(std::move(message), channel, times);
          });
    }
    return telegram::Chat::is_described_by(header_) ? read_as_telegram() : Result<>();
  }

  Result<> read_as_telegram() {
    has_found_chat_ = true;
    source_.state().product = Product::kTelegram;

    telegram::Chat chat(header_, source_);
    if (!header_.has("id") && !chats_without_id_.insert(chat.id).second) {
      return list_->convert_with([chat](const JsonObject& /*message*/) -> Result<ImportRecord> {
        return invalid(
            "an earlier chat is also called {}, and this old export gives them no IDs: export "
            "again, or give this one an \"id\"",
            quote(chat.id));
      });
    }

    return list_->convert_with([chat, times = TimeReader(source_)](JsonObject message) mutable {
      return telegram::to_record(std::move(message), chat, times);
    });
  }

  const SourceFile& source_;
  DiscordPackages& packages_;
  JsonObject header_;
  std::optional<MessageList> list_;
  bool has_found_chat_ = false;
  std::set<std::string> chats_without_id_;
};

}  // namespace

Result<> read_json_document(BufferedInput& input, const SourceFile& source,
                            PendingExports& pending) {
  repair_escapes(input);

  if (trim(input.peek(kMaxRecordBytes)).starts_with('[')) {
    RootListVisitor list(source, pending);
    return stream_json(input, list);
  }

  ChatVisitor chats(source, pending.packages);
  return stream_json(input, chats);
}

}  // namespace levee::archive
