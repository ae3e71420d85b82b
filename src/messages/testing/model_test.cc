// Random operations on the real service and store, checked against a reference that is too simple
// to be wrong. All the while a client follows the change feed, and must end with the same history.

#include <random>

#include "messages/testing/conformance.h"

namespace levee::messages {
namespace {

using namespace std::chrono_literals;
using Anchor = PageQuery::Anchor;
using History = std::map<MessageId, Message>;

Page reference_page(const History& history, const PageQuery& query) {
  std::vector<Message> all;
  for (const auto& [id, message] : history) {
    all.push_back(message);
  }

  // The page is all[begin, end), and `gap` is how many messages are older than the cursor.
  const bool after = query.anchor == Anchor::kAfter;
  const auto above = after ? history.upper_bound(query.cursor.after())
                           : history.lower_bound(query.cursor.before());
  const std::ptrdiff_t gap = std::distance(history.begin(), above);
  const std::ptrdiff_t limit = query.limit;
  const std::ptrdiff_t size = std::ssize(all);

  std::ptrdiff_t begin = after ? gap : std::max(gap - limit, 0L);
  std::ptrdiff_t end = after ? std::min(gap + limit, size) : gap;
  if (query.anchor == Anchor::kAround) {
    begin = std::max(std::min(gap - limit / 2, size - limit), 0L);
    end = std::min(begin + limit, size);
  }

  Page page{.messages = {all.rend() - end, all.rend() - begin}};
  const MessageId first_above = after ? successor(query.cursor.after()) : query.cursor.before();
  if (begin > 0) {
    page.older = begin < end ? all[begin].id : first_above;
  }
  if (end < size) {
    page.newer = begin < end ? all[end - 1].id : predecessor(first_above);
  }
  return page;
}

struct ModelChannel {
  // Whether a message would expire while the test runs, if all below this time have.
  bool has_message_near(Time time) const {
    return std::ranges::any_of(
        ids_ever, [&](MessageId id) { return std::chrono::abs(time_of(id) - time) < 1h; });
  }

  // The feed tells of an expiry only once it is purged, so the follower applies the rule itself.
  void expire(Time before) {
    expired_before = std::max(expired_before, first_id_at(before));
    for (History* messages : {&history, &follower}) {
      messages->erase(messages->begin(), messages->lower_bound(expired_before));
    }
  }

  std::string name;
  History history;
  std::vector<MessageId> ids_ever;
  std::map<std::string, Message> nonces;  // Each one's message, as it was sent.
  Version newest = kBeforeAll;
  MessageId expired_before = kBeforeAll;

  History follower;
  Version follower_cursor{};
};

// Does one random thing at a time to the service and to the reference.
class Driver {
 public:
  Driver(Loop& loop, Service& service, std::mt19937& random, ModelChannel& channel)
      : loop_(loop), service_(service), random_(random), channel_(channel) {}

  void step() {
    const std::size_t roll = below(100);
    if (roll < 30) {
      send();
    } else if (roll < 42) {
      edit();
    } else if (roll < 50) {
      remove();
    } else if (roll < 51) {
      purge();
    } else if (roll < 60) {
      get();
    } else if (roll < 70) {
      follow();
    } else {
      page();
    }
  }

  // Returns whether there was anything new.
  bool follow() {
    const FeedQuery query{.after = Cursor::at(channel_.follower_cursor), .limit = 1 + below(8)};
    const Feed feed = must(block_on(loop_, service_.changes(channel_.name, query, {})));
    EXPECT_FALSE(feed.resync);
    EXPECT_LE(feed.changes.size(), query.limit);

    History& seen = channel_.follower;
    for (const Change& change : feed.changes) {
      if (change.type == Change::Type::kDeleted) {
        seen.erase(change.id);
      } else if (change.type == Change::Type::kPurged) {
        seen.erase(seen.begin(), seen.lower_bound(change.id));
      } else {
        EXPECT_EQ(seen.contains(change.message.id), change.type == Change::Type::kEdited);
        seen[change.message.id] = change.message;
      }
    }
    channel_.follower_cursor = feed.cursor;
    return !feed.changes.empty();
  }

 private:
  std::size_t below(std::size_t bound) { return random_() % bound; }
  MessageId any_id() { return channel_.ids_ever[below(channel_.ids_ever.size())]; }
  WriteResult write(Write what) {
    return block_on(loop_, service_.write(channel_.name, std::move(what)));
  }

  Cursor any_cursor() {
    const MessageId near{number(any_id()) + static_cast<int>(below(3)) - 1};
    return below(3) == 0 ? Cursor::at(time_of(near)) : Cursor::at(near);
  }

  void expect_current(const Result<Message>& result, MessageId id) {
    if (channel_.history.contains(id)) {
      EXPECT_EQ(must(result), channel_.history.at(id));
    } else {
      EXPECT_THAT(result, FailsWith(Code::kNotFound, ""));
    }
  }

  void send() {
    Send request{.message = {.author_id = "u1", .content = std::to_string(random_())}};
    if (below(2) == 0) {
      request.nonce = std::to_string(below(60));
    }

    if (request.nonce && channel_.nonces.contains(*request.nonce)) {
      EXPECT_FALSE(write(request)) << "the nonce was used for other content";

      const Message& first = channel_.nonces.at(*request.nonce);
      request.message.content = first.content;
      expect_current(write(request), first.id);
      return;
    }

    const WriteResult result = write(request);
    Message& sent = request.message;
    sent.id = sent.version = must(result).id;
    EXPECT_EQ(*result, sent);
    EXPECT_GT(sent.id, std::exchange(channel_.newest, sent.id));

    channel_.history[sent.id] = sent;
    channel_.ids_ever.push_back(sent.id);
    if (request.nonce) {
      channel_.nonces[*request.nonce] = sent;
    }
  }

  void edit() {
    Edit request{.id = any_id()};
    if (below(2) == 0) {
      request.content = std::to_string(random_());
    } else {
      request.metadata = fmt::format(R"({{"n":{}}})", random_());
    }
    if (below(3) == 0) {
      request.if_version = request.id;
    }

    const WriteResult result = write(request);
    const auto current = channel_.history.find(request.id);
    if (current != channel_.history.end()) {
      Message& message = current->second;
      if (request.if_version && request.if_version != message.version) {
        EXPECT_THAT(result, FailsWith(Code::kFailedPrecondition, "if_version"));
        return;
      }

      message.version = must(result).version;
      message.content = request.content.value_or(message.content);
      message.metadata = request.metadata.value_or(message.metadata);
      message.edited_at = request.content ? time_of(message.version) : message.edited_at;
      EXPECT_GT(message.version, std::exchange(channel_.newest, message.version));
    }
    expect_current(result, request.id);
  }

  void remove() {
    const Delete request{{any_id(), any_id()}};
    must(write(request));
    for (const MessageId id : request.ids) {
      channel_.history.erase(id);
    }
  }

  void purge() {
    const MessageId before = below(5) == 0 ? kAfterAll : std::min(any_id(), any_id());
    must(write(Purge{before}));
    channel_.history.erase(channel_.history.begin(), channel_.history.lower_bound(before));
  }

  void get() {
    const MessageId id = any_id();
    expect_current(block_on(loop_, service_.get(channel_.name, id)), id);
  }

  void page() {
    PageQuery query{.anchor = static_cast<Anchor>(below(4)), .limit = 1 + below(7)};
    if (query.anchor != Anchor::kNewest) {
      query.cursor = any_cursor();
    }

    const EncodedPage got =
        must(block_on(loop_, service_.page(channel_.name, query, describe_page)));
    EXPECT_EQ(*got, describe_page(channel_.name, reference_page(channel_.history, query)))
        << "anchor " << std::to_underlying(query.anchor) << ", limit " << query.limit << ", cursor "
        << number(query.cursor.before());
  }

  Loop& loop_;
  Service& service_;
  std::mt19937& random_;
  ModelChannel& channel_;
};

TEST_P(MessageStoreConformance, RandomOperationsMatchTheReference) {
  constexpr int kSteps = 4000;
  std::mt19937 random(20241225);

  std::vector<ModelChannel> channels(4);
  for (ModelChannel& channel : channels) {
    channel.name = fmt::format("channel-{}", &channel - channels.data());

    // Old history, thinly spread over twenty years, which the follower has loaded as pages.
    ChannelWrites old{.channel = channel.name};
    for (int index = 0; index < 20; ++index) {
      const Row row = row_at(id_ago(std::chrono::days(1 + random() % 7300), index));
      channel.history[row.message.id] = row.message;
      channel.ids_ever.push_back(row.message.id);
      old.rows.push_back(row);
    }
    apply(std::move(old));

    channel.follower = channel.history;
    channel.follower_cursor = must(run(service_->changes(channel.name, {}, {}))).cursor;
  }

  const auto driver_of = [&](ModelChannel& channel) {
    return Driver(loops_->at(random() % loops_->size()), *service_, random, channel);
  };

  for (int step = 0; step < kSteps && !HasFailure(); ++step) {
    SCOPED_TRACE(step);
    if (random() % 400 == 0) {
      clock_.step(-10s);
      restart();
    }
    clock_.advance(random() % 4 == 0 ? 100ms : 0ms);
    ModelChannel& channel = channels[random() % channels.size()];

    const int days = 1 + static_cast<int>(random() % 7300);
    const Time oldest_kept = clock_.now() - std::chrono::days(days);
    if (random() % 150 == 0 && !channel.has_message_near(oldest_kept)) {
      set_retention({{RetentionScope::Kind::kChannel, channel.name}, days});
      channel.expire(oldest_kept);
    }
    driver_of(channel).step();
  }

  for (ModelChannel& channel : channels) {
    while (driver_of(channel).follow()) {
    }
    EXPECT_EQ(channel.follower, channel.history);
    const RowQuery unexpired{.oldest = channel.expired_before, .limit = 100};
    EXPECT_EQ(read_all(channel.name, unexpired).size(), channel.history.size());
  }
}

}  // namespace
}  // namespace levee::messages
