// Random chat operations on the real service and store, checked against a reference that stores no
// counts. A client follows the change feed with its updates, and must end with the same messages.

#include <random>
#include <ranges>
#include <set>

#include "messages/spaces.h"
#include "messages/testing/conformance.h"
#include "messages/testing/listings.h"

namespace levee::messages {
namespace {

using namespace std::chrono_literals;

struct ReferenceEmoji {
  std::string name;
  std::set<std::string> users;
  std::int64_t unnamed = 0;
};

struct ReferenceChannel {
  Message summarised(MessageId id) const {
    Message message = messages.at(id);
    for (const auto& [reply_id, reply] : messages) {
      if (reply.reply_to == id) {
        ++message.summary.reply_count;
        message.summary.last_reply_id = reply_id;
      }
    }
    if (emojis.contains(id)) {
      for (const ReferenceEmoji& emoji : emojis.at(id)) {
        message.summary.reactions.push_back({emoji.name, std::ssize(emoji.users) + emoji.unnamed});
      }
    }
    message.summary.is_pinned = std::ranges::count(pins, id) > 0;
    return message;
  }

  std::optional<Message> last_message() const {
    return messages.empty() ? std::nullopt : std::optional(summarised(messages.rbegin()->first));
  }

  UserChannel line_of(const std::string& user) const {
    UserChannel line{name, last_message(), markers.at(user)};
    for (const auto& [id, message] : messages) {
      if (id > line.read_id && message.author_id != user) {
        ++line.unread;
        line.mentions += static_cast<int>(std::ranges::count(message.mentions, user));
      }
    }
    line.unread = std::min(line.unread, kMaxUnread);
    line.mentions = std::min(line.mentions, kMaxUnread);
    return line;
  }

  std::vector<ReferenceEmoji>::iterator emoji_of(MessageId id, const std::string& emoji) {
    std::vector<ReferenceEmoji>& list = emojis[id];
    const auto found = std::ranges::find(list, emoji, &ReferenceEmoji::name);
    return found != list.end() ? found : list.insert(list.end(), {emoji});
  }

  std::string name;
  std::map<MessageId, Message> messages;  // Without summaries.
  std::vector<MessageId> ids_ever = {MessageId{1}};
  std::vector<std::pair<Send, MessageId>> sends;
  std::map<MessageId, std::vector<ReferenceEmoji>> emojis;
  std::vector<MessageId> pins;  // Last pinned first.
  std::map<std::string, MessageId> markers;
  std::string metadata;
  std::vector<OutboxEntry> outbox;  // Without versions.

  // What the channel has ever had, which an import leaves alone.
  std::set<std::string> ever;

  std::map<MessageId, Message> follower;
  Version follower_cursor{};
};

// Does one random thing at a time to the service and to the reference.
class ChatDriver {
 public:
  ChatDriver(Loop& loop, Service& service, std::mt19937& random,
             std::vector<ReferenceChannel>& channels, ReferenceChannel& channel)
      : loop_(loop), service_(service), random_(random), channels_(channels), channel_(channel) {}

  void step() {
    using Action = void (ChatDriver::*)();
    static constexpr std::array kWeighted = std::to_array<std::pair<std::size_t, Action>>({
        {17, &ChatDriver::send},
        {3, &ChatDriver::resend},
        {3, &ChatDriver::edit},
        {4, &ChatDriver::remove},
        {1, &ChatDriver::purge},
        {1, &ChatDriver::erase_user},
        {16, &ChatDriver::react},
        {2, &ChatDriver::add_unnamed},
        {6, &ChatDriver::pin},
        {2, &ChatDriver::set_metadata},
        {6, &ChatDriver::set_member},
        {5, &ChatDriver::mark_read},
        {4, &ChatDriver::settle},
        {8, &ChatDriver::check_page},
        {5, &ChatDriver::check_reactions},
        {4, &ChatDriver::check_lists},
        {7, &ChatDriver::check_sidebar},
        {6, &ChatDriver::catch_up},
    });

    std::size_t roll = below(100);
    for (const auto& [weight, action] : kWeighted) {
      if (roll < weight) {
        (this->*action)();
        return;
      }
      roll -= weight;
    }
  }

  void catch_up() {
    std::map<MessageId, Message>& seen = channel_.follower;
    for (bool has_more = true; has_more;) {
      const FeedQuery query{.after = Cursor::at(channel_.follower_cursor),
                            .limit = 5 + below(20),
                            .with_updates = true};
      const Feed feed = must(run(service_.changes(channel_.name, query, {})));
      for (const Change& change : feed.changes) {
        if (change.type == Change::Type::kDeleted) {
          seen.erase(change.id);
        } else if (change.type == Change::Type::kPurged) {
          seen.erase(seen.begin(), seen.lower_bound(change.id));
        } else {
          seen[change.message.id] = change.message;
        }
      }
      channel_.follower_cursor = feed.cursor;
      has_more = !feed.changes.empty();
    }

    ASSERT_EQ(seen.size(), channel_.messages.size());
    for (const auto& [id, message] : seen) {
      EXPECT_EQ(message, channel_.summarised(id));
    }
  }

 private:
  template <class T>
  T run(Task<T> task) {
    return block_on(loop_, std::move(task));
  }
  WriteResult write(Write what) { return run(service_.write(channel_.name, std::move(what))); }

  std::size_t below(std::size_t bound) { return random_() % bound; }
  bool one_in(std::size_t count) { return below(count) == 0; }
  std::string any_user() { return fmt::format("u{}", below(4)); }
  std::string any_emoji() { return fmt::format("e{}", below(3)); }
  std::string any_jobs() { return one_in(3) ? std::to_string(random_()) : ""; }
  bool exists(MessageId id) const { return channel_.messages.contains(id); }

  // Mostly a recent one, so that operations meet.
  MessageId any_id() {
    const std::size_t count = channel_.ids_ever.size();
    return channel_.ids_ever[count - 1 - below(one_in(4) ? count : std::min(count, 5UL))];
  }

  // Whether a write that adds this goes ahead.
  bool admits(bool is_import, std::string what) {
    return channel_.ever.insert(std::move(what)).second || !is_import;
  }

  // An import leaves no change record, so a client must load the message again.
  void reload(MessageId id) {
    if (exists(id) && channel_.follower.contains(id)) {
      channel_.follower[id] = channel_.summarised(id);
    }
  }

  void expect_jobs(std::vector<MessageId> ids, bool is_deletion, const std::string& jobs) {
    if (!ids.empty() && !jobs.empty()) {
      channel_.outbox.push_back({.ids = std::move(ids), .is_deletion = is_deletion, .jobs = jobs});
    }
  }

  void expect_message(const Result<Message>& result, MessageId id) {
    if (exists(id)) {
      EXPECT_EQ(must(result), channel_.summarised(id));
    } else {
      EXPECT_THAT(result, FailsWith(Code::kNotFound, ""));
    }
  }

  void send() {
    Send request{.message = {.author_id = any_user(), .content = std::to_string(random_())},
                 .nonce = std::to_string(channel_.sends.size()),
                 .jobs = any_jobs()};
    if (one_in(2)) {
      request.message.reply_to = any_id();
    }
    if (one_in(2)) {
      request.message.mentions = {any_user(), "outsider"};
    }

    const MessageId id = must(write(request)).id;
    Message& sent = channel_.messages[id] = request.message;
    sent.id = sent.version = id;
    channel_.ids_ever.push_back(id);
    channel_.sends.emplace_back(request, id);
    expect_jobs({id}, false, request.jobs);
  }

  void resend() {
    if (!channel_.sends.empty()) {
      const auto& [request, id] = channel_.sends[below(channel_.sends.size())];
      expect_message(write(request), id);
    }
  }

  void edit() {
    const Edit request{.id = any_id(), .content = std::to_string(below(2)), .jobs = any_jobs()};
    const WriteResult result = write(request);

    if (exists(request.id) && channel_.messages[request.id].content != request.content) {
      Message& message = channel_.messages[request.id];
      message.content = *request.content;
      message.version = must(result).version;
      message.edited_at = time_of(message.version);
      expect_jobs({request.id}, false, request.jobs);
    }
    expect_message(result, request.id);
  }

  void remove() {
    const Delete request{{any_id(), any_id()}, any_jobs()};
    must(write(request));

    std::vector<MessageId> deleted;
    for (const MessageId id : request.ids) {
      if (channel_.messages.erase(id) > 0) {
        deleted.push_back(id);
      }
    }
    expect_jobs(std::move(deleted), true, request.jobs);
  }

  void purge() {
    const MessageId before = channel_.ids_ever[below(channel_.ids_ever.size())];
    must(write(Purge{before}));
    channel_.messages.erase(channel_.messages.begin(), channel_.messages.lower_bound(before));
  }

  // A send gives it a cutoff that is above all that the user has done.
  void erase_user() {
    send();
    const std::string user = any_user();
    Erase request{.cutoff = channel_.ids_ever.back(), .side = {member_key(channel_.name, user)}};

    for (const auto& [sent, id] : channel_.sends) {
      if (sent.message.author_id == user) {
        request.ids.push_back(id);
      }
    }
    for (auto& [id, emojis] : channel_.emojis) {
      for (ReferenceEmoji& emoji : emojis) {
        if (emoji.users.erase(user) > 0) {
          request.side.push_back(reaction_key(channel_.name, id, emoji.name, user));
        }
      }
      std::erase_if(emojis, [](const ReferenceEmoji& emoji) {
        return emoji.users.empty() && emoji.unnamed == 0;
      });
    }

    const Erased erased = must(run(service_.erase(channel_.name, request)));
    const auto is_theirs = [&](const auto& entry) { return entry.second.author_id == user; };
    EXPECT_EQ(erased.messages, std::erase_if(channel_.messages, is_theirs));
    EXPECT_EQ(erased.memberships, channel_.markers.erase(user));
  }

  // Returns whether there is a message to change.
  bool write_to_message(Write request, MessageId id, bool needs_message) {
    const WriteResult result = write(std::move(request));
    if (needs_message && !exists(id)) {
      EXPECT_THAT(result, FailsWith(Code::kNotFound, "no message"));
    } else {
      must(result);
    }
    return exists(id);
  }

  void react() {
    const bool is_on = !one_in(3);
    const React request{any_id(), any_emoji(), any_user(), is_on, is_on && one_in(5)};
    const std::string what =
        fmt::format("{} {} {}", number(request.id), request.emoji, request.user);
    if (!write_to_message(request, request.id, is_on) ||
        (is_on && !admits(request.is_import, what))) {
      return;
    }

    const auto emoji = channel_.emoji_of(request.id, request.emoji);
    if (is_on) {
      emoji->users.insert(request.user);
    } else {
      emoji->users.erase(request.user);
    }
    if (emoji->users.empty() && emoji->unnamed == 0) {
      channel_.emojis[request.id].erase(emoji);
    }
    if (request.is_import) {
      reload(request.id);
    }
  }

  void add_unnamed() {
    const AddUnnamedReactions request{any_id(), any_emoji(), 1 + static_cast<int>(below(9))};
    if (write_to_message(request, request.id, true)) {
      std::int64_t& unnamed = channel_.emoji_of(request.id, request.emoji)->unnamed;
      unnamed = std::max(unnamed, request.count);
      reload(request.id);
    }
  }

  void pin() {
    const bool is_on = !one_in(3);
    const Pin request{any_id(), is_on, is_on && one_in(4)};
    if (!write_to_message(request, request.id, is_on)) {
      return;
    }

    if (!is_on) {
      std::erase(channel_.pins, request.id);
    } else if (admits(request.is_import, fmt::format("pin {}", number(request.id))) &&
               std::ranges::count(channel_.pins, request.id) == 0) {
      channel_.pins.insert(channel_.pins.begin(), request.id);
    }
    if (request.is_import) {
      reload(request.id);
    }
  }

  void set_metadata() {
    const bool clears = one_in(3);
    const SetMetadata request{clears ? "" : fmt::format(R"({{"n":{}}})", below(3)),
                              !clears && one_in(3)};
    must(write(request));
    if (clears || admits(request.is_import, "metadata")) {
      channel_.metadata = request.metadata;
    }
  }

  void set_member() {
    SetMember request{.user = any_user(), .is_on = !one_in(4)};
    if (request.is_on && one_in(4)) {
      request.is_import = true;
      request.read_id = any_id();
    }
    const MessageId marker = must(write(request)).id;

    if (!request.is_on) {
      channel_.markers.erase(request.user);
    } else if (admits(request.is_import, request.user)) {
      const std::optional<Message> last = channel_.last_message();
      channel_.markers.emplace(request.user,
                               request.read_id.value_or(last ? last->id : kBeforeAll));
    }
    const auto member = channel_.markers.find(request.user);
    EXPECT_EQ(marker, member == channel_.markers.end() ? kBeforeAll : member->second);
  }

  void mark_read() {
    const MarkRead request{any_user(), any_id(), one_in(3)};
    const WriteResult result = write(request);
    if (!channel_.markers.contains(request.user)) {
      EXPECT_THAT(result, FailsWith(Code::kNotFound, "not a member"));
      return;
    }

    MessageId& marker = channel_.markers[request.user];
    marker = request.may_move_back ? request.id : std::max(marker, request.id);
    EXPECT_EQ(must(result).id, marker);
  }

  void settle() {
    EXPECT_EQ(must(run(service_.finish(channel_.name))), !channel_.outbox.empty());
    const auto unfinished = all_items(
        2, [&](const ListQuery& query) { return run(service_.unfinished_channels(query)); });
    EXPECT_EQ(std::ranges::count(unfinished, channel_.name), channel_.outbox.empty() ? 0 : 1);

    SettleJobs request{all_items(3, [&](const ListQuery& query) {
      return run(service_.read_outbox(channel_.name, query));
    })};
    ASSERT_EQ(request.entries.size(), channel_.outbox.size());

    // An entry is rewritten at most once, and removed the next time.
    for (std::size_t index = 0; index < request.entries.size(); ++index) {
      OutboxEntry& entry = request.entries[index];
      OutboxEntry& expected = channel_.outbox[index];
      expected.version = entry.version;
      EXPECT_TRUE(entry == expected);
      entry.jobs = expected.jobs = entry.jobs != "rest" && one_in(4) ? "rest" : "";
    }
    must(write(request));
    std::erase_if(channel_.outbox, [](const OutboxEntry& entry) { return entry.jobs.empty(); });
  }

  void check_page() {
    PageQuery query{.anchor = PageQuery::Anchor::kBefore, .limit = 1 + below(7)};
    if (one_in(2)) {
      query.cursor = Cursor::at(any_id());
    }
    if (one_in(2)) {
      query.thread = any_id();
    } else {
      query.with_replies = one_in(2);
    }

    Page expected;
    for (const auto& [id, message] : std::views::reverse(channel_.messages)) {
      if (query.thread ? message.reply_to != query.thread
                       : message.reply_to && !query.with_replies) {
        continue;
      }
      if (id >= query.cursor.before()) {
        expected.newer = predecessor(query.cursor.before());
      } else if (expected.messages.size() < query.limit) {
        expected.messages.push_back(channel_.summarised(id));
      } else {
        expected.older = expected.messages.back().id;
      }
    }
    if (expected.newer && !expected.messages.empty()) {
      expected.newer = expected.messages.front().id;
    }

    EXPECT_EQ(*must(run(service_.page(channel_.name, query, describe_page))),
              describe_page(channel_.name, expected));
    const MessageId id = any_id();
    expect_message(run(service_.get(channel_.name, id)), id);
  }

  void check_reactions() {
    const MessageId id = any_id();
    const std::string user = any_user();
    const std::vector<MessageId> ids = {MessageId{2}, id, id};

    std::vector<UserReaction> own;
    for (const ReferenceEmoji& emoji : channel_.emojis[id]) {
      const auto list = [&](const ListQuery& query) {
        return run(service_.reactors(channel_.name, id, emoji.name, query));
      };
      if (!exists(id)) {
        EXPECT_THAT(list({}), FailsWith(Code::kNotFound, "no message"));
        continue;
      }

      EXPECT_THAT(all_items(2, list), ::testing::ElementsAreArray(emoji.users));
      if (emoji.users.contains(user)) {
        own.push_back({id, emoji.name});
      }
    }
    EXPECT_EQ(must(run(service_.reactions_of(channel_.name, user, ids))), own);
  }

  void check_lists() {
    const ChannelInfo info = must(run(service_.channel_info(channel_.name)));
    EXPECT_EQ(info.metadata, channel_.metadata);
    EXPECT_EQ(info.last_message, channel_.last_message());

    std::vector<Message> pinned;
    for (const MessageId id : channel_.pins) {
      if (exists(id)) {
        pinned.push_back(channel_.summarised(id));
      }
    }
    const auto pins = [&](const ListQuery& part) {
      return run(service_.pins(channel_.name, part));
    };
    EXPECT_EQ(all_items(1 + below(3), pins), pinned);

    std::vector<Member> joined;
    joined.reserve(channel_.markers.size());
    for (const auto& [user, marker] : channel_.markers) {
      joined.push_back({user, marker});
    }
    const auto members = [&](const ListQuery& part) {
      return run(service_.members(channel_.name, part));
    };
    EXPECT_EQ(all_items(1 + below(3), members), joined);
  }

  void check_sidebar() {
    const std::string user = any_user();
    const std::string_view account = one_in(2) ? "" : account_of(channel_.name);

    std::vector<UserChannel> expected;
    for (const ReferenceChannel& channel : channels_) {
      if (channel.markers.contains(user) &&
          (account.empty() || account_of(channel.name) == account)) {
        expected.push_back(channel.line_of(user));
      }
    }
    std::ranges::sort(expected, {}, [](const UserChannel& line) {
      return std::pair(~number(line.last_message ? line.last_message->id : kBeforeAll),
                       line.channel);
    });

    const auto sidebar = [&](const ListQuery& query) {
      return run(service_.user_channels(user, account, query));
    };
    EXPECT_EQ(all_items(1 + below(4), sidebar), expected);
  }

  Loop& loop_;
  Service& service_;
  std::mt19937& random_;
  const std::vector<ReferenceChannel>& channels_;
  ReferenceChannel& channel_;
};

TEST_P(MessageStoreConformance, RandomChatOperationsMatchTheReference) {
  constexpr int kSteps = 2000;
  std::mt19937 random(20250601);

  std::vector<ReferenceChannel> channels = {{"acme/a"}, {"acme/b"}, {"acme"}, {"default/c"}};
  for (ReferenceChannel& channel : channels) {
    channel.follower_cursor = id_ago(1s);
  }
  const auto driver_of = [&](ReferenceChannel& channel) {
    return ChatDriver(loops_->at(random() % loops_->size()), *service_, random, channels, channel);
  };

  for (int step = 0; step < kSteps && !HasFailure(); ++step) {
    SCOPED_TRACE(step);
    if (random() % 500 == 0) {
      clock_.advance(1s);
      restart();
    }
    clock_.advance(2ms);
    driver_of(channels[random() % channels.size()]).step();
  }

  for (ReferenceChannel& channel : channels) {
    driver_of(channel).catch_up();
  }
}

}  // namespace
}  // namespace levee::messages
