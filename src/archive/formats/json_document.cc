#include "archive/formats/json_document.h"

#include <set>

#include "archive/formats/discord_exporter.h"
#include "archive/formats/escapes.h"
#include "archive/formats/json_lines.h"
#include "archive/formats/json_stream.h"
#include "archive/formats/spelling.h"
#include "archive/formats/telegram.h"
#include "archive/slack/record.h"

namespace levee::archive {
namespace {

// Takes the records of one list. Until it is known whose they are, they wait.
class MessageList {
 public:
  using Read = std::function<Result<>(const Place& place, std::string_view json)>;

  explicit MessageList(const Source& source) : source_(source) {}

  bool is_known() const { return read_ != nullptr; }
  std::uint64_t size() const { return size_; }

  Result<> add(std::uint64_t line, const Result<std::string_view>& json) {
    const Place place = source_.at(line, ++size_);
    if (is_known()) {
      return json ? read_(place, *json) : source_.sink.take(place, Failure(json.error()));
    }

    // No JSON is empty, so that can stand for a record that was too long.
    ByteWriter held;
    return waiting_.add(place.encode(held).raw(json.value_or("")).view());
  }

  Result<> read_with(Read read) {
    read_ = std::move(read);
    return waiting_.release([this](std::string_view held) {
      ByteReader in(held);
      const Place place = Place::decode(in);
      return in.at_end() ? source_.sink.take(place, too_long("record")) : read_(place, in.rest());
    });
  }

  // `convert` makes a Result<Record> of a record's Fields.
  template <class Convert>
  Result<> convert_with(Convert convert) {
    return read_with(
        [this, convert = std::move(convert)](const Place& place, std::string_view json) mutable {
          Result<Fields> fields = Fields::parse(json);
          return source_.sink.take(place,
                                   fields ? convert(std::move(*fields)) : Failure(fields.error()));
        });
  }

 private:
  const Source& source_;
  Read read_;
  Backlog waiting_;
  std::uint64_t size_ = 0;
};

// With kNotFound, a file that was only found in a folder is passed over.
Failure no_export(Code code = Code::kNotFound) {
  return fail(code, "this JSON is not an export of Slack, Discord, Telegram or Levee");
}

// A document that is a list and nothing else: of Slack's, Discord's or Levee's messages, or of
// Slack's channels or users.
class BareList final : public JsonVisitor {
 public:
  BareList(const Source& source, PendingExports& pending)
      : source_(source), pending_(pending), list_(source) {}

  Step meet(std::string_view path, Kind /*kind*/) override {
    return path.empty() ? Step::kEnter : Step::kTake;
  }

  Result<> take(std::string_view /*path*/, std::uint64_t line,
                Result<std::string_view> json) override {
    constexpr std::uint64_t kRecordsToTry = 20;

    if (!list_.is_known()) {
      LEVEE_TRY(recognise(Fields::parse(json.value_or("")).value_or(Fields())));
    }
    if (!list_.is_known() && list_.size() == kRecordsToTry) {
      return no_export();
    }
    return list_.add(line, json);
  }

  Result<> leave(std::string_view /*path*/) override {
    const bool is_expected = source_.is_named || slack::is_day_file(source_.path) ||
                             DiscordPackages::is_message_file(source_.path);
    const bool is_of_messages = list_.size() == 0 ? is_expected : list_.is_known() && !is_index_;
    return is_of_messages ? Result<>() : no_export();
  }

 private:
  Result<> recognise(const Fields& record) {
    if (record.has("author_id") && (record.has("channel_id") || record.has("timestamp"))) {
      source_.state().product = Product::kOther;
      return list_.read_with([this](const Place& place, std::string_view json) {
        return take_own_message(source_, place, read_own_message(json));
      });
    }

    if (DiscordPackages::is_message(record) || DiscordPackages::is_message_file(source_.path)) {
      return list_.read_with([this](const Place& place, std::string_view json) {
        const Result<Fields> message = Fields::parse(json);
        return message ? pending_.packages.hold(source_, place, *message)
                       : source_.sink.take(place, Failure(message.error()));
      });
    }

    if (slack::is_message(record) || slack::is_day_file(source_.path)) {
      if (slack::is_message(record)) {
        source_.state().product =
            slack::is_day_file(source_.path) ? Product::kSlack : Product::kOther;
      }
      return list_.read_with([this](const Place& place, std::string_view json) {
        return pending_.workspaces.hold(source_, place, json);
      });
    }

    if (slack::is_index_file(source_.path) && record.has("id")) {
      is_index_ = true;
      return list_.read_with([this](const Place& /*place*/, std::string_view json) {
        pending_.workspaces.describe(source_, Fields::parse(json).value_or(Fields()));
        return Result<>();
      });
    }
    return {};
  }

  const Source& source_;
  PendingExports& pending_;
  MessageList list_;
  bool is_index_ = false;
};

// A document that is one chat, as an object with its `messages`, or Telegram's lists of those.
class Chats final : public JsonVisitor {
 public:
  Chats(const Source& source, DiscordPackages& packages) : source_(source), packages_(packages) {}

  Step meet(std::string_view path, Kind kind) override {
    if (is_chat(path) && kind == Kind::kObject) {
      header_ = {};
      list_.reset();
      return Step::kEnter;
    }
    if (path == "/chats" || path == "/left_chats" || path == "/chats/list" ||
        path == "/left_chats/list") {
      return Step::kEnter;
    }
    if (path.ends_with("/messages/*")) {
      return Step::kTake;
    }

    const std::size_t slash = path.rfind('/');
    if (slash == std::string_view::npos || !is_chat(path.substr(0, slash))) {
      return Step::kSkip;
    }

    const std::string_view name = path.substr(slash + 1);
    if (name == "messages" && kind == Kind::kList) {
      list_.emplace(source_);
      return Step::kEnter;
    }
    return std::ranges::count(kHeaderMembers, name) > 0 ? Step::kTake : Step::kSkip;
  }

  Result<> take(std::string_view path, std::uint64_t line, Result<std::string_view> json) override {
    if (path.ends_with("/messages/*") && list_) {
      LEVEE_TRY(list_->size() == 0 ? recognise() : Result<>());
      return list_->add(line, json);
    }

    const std::string_view name = path.substr(path.rfind('/') + 1);
    const Result<Fields> member =
        json ? Fields::parse(fmt::format(R"({{"{}":{}}})", name, *json)) : Failure(json.error());
    if (!member) {
      return invalid("line {}: {} can't be read: {}", line, name, member.error().message);
    }
    header_.add_all(*member);
    return {};
  }

  Result<> leave(std::string_view path) override {
    if (is_chat(path) && list_ && !list_->is_known()) {
      LEVEE_TRY(!path.empty() || (header_.has("type") && header_.has("name")) ? read_as_telegram()
                                                                              : recognise());
    }

    if (path.empty() && !has_found_chat_) {
      if (DiscordPackages::is_description(source_.path)) {
        packages_.describe(source_, header_);
        return {};
      }
      const bool has_messages = list_ && list_->size() > 0;
      return no_export(has_messages ? Code::kInvalidArgument : Code::kNotFound);
    }
    return {};
  }

 private:
  static constexpr std::array<std::string_view, 5> kHeaderMembers = {"id", "name", "type", "guild",
                                                                     "channel"};

  static bool is_chat(std::string_view path) {
    return path.empty() || path == "/chats/list/*" || path == "/left_chats/list/*";
  }

  // By the members read so far. Exports have them all before the messages, but a tool that rewrites
  // JSON may move them.
  Result<> recognise() {
    if (discord_exporter::Channel::is_described_by(header_)) {
      has_found_chat_ = true;
      source_.state().product = Product::kDiscordExporter;
      return list_->convert_with([channel = discord_exporter::Channel(header_),
                                  times = TimeReader(source_)](Fields message) mutable {
        return discord_exporter::to_record(std::move(message), channel, times);
      });
    }
    return telegram::Chat::is_described_by(header_) ? read_as_telegram() : Result<>();
  }

  Result<> read_as_telegram() {
    has_found_chat_ = true;
    source_.state().product = Product::kTelegram;

    const telegram::Chat chat(header_, source_);
    if (!header_.has("id") && !chats_without_id_.insert(chat.id).second) {
      return list_->convert_with([chat](const Fields& /*message*/) -> Result<Record> {
        return invalid(
            "an earlier chat is also called {}, and this old export gives them no IDs: export "
            "again, or give this one an \"id\"",
            quote(chat.id));
      });
    }

    return list_->convert_with([chat, times = TimeReader(source_)](Fields message) mutable {
      return telegram::to_record(std::move(message), chat, times);
    });
  }

  const Source& source_;
  DiscordPackages& packages_;
  Fields header_;
  std::optional<MessageList> list_;
  bool has_found_chat_ = false;
  std::set<std::string> chats_without_id_;
};

}  // namespace

Result<> read_json_document(Input& input, const Source& source, PendingExports& pending) {
  repair_escapes(input);

  if (trim(input.peek(kMaxRecordBytes)).starts_with('[')) {
    BareList list(source, pending);
    return stream_json(input, list);
  }

  Chats chats(source, pending.packages);
  return stream_json(input, chats);
}

}  // namespace levee::archive
