#include "messages/testing/conformance.h"

#include <future>

#include <fmt/ranges.h>

namespace levee::messages {

void MessageStoreConformance::SetUp() {
  site_ = GetParam()();
  if (!site_) {
    GTEST_SKIP() << "this engine isn't available";
  }
  restart();
}

void MessageStoreConformance::TearDown() {
  close();
}

void MessageStoreConformance::close() {
  if (loops_) {
    loops_->stop();
  }
  service_.reset();
  store_.reset();
  loops_.reset();
}

void MessageStoreConformance::restart() {
  close();
  loops_ = std::make_unique<Loops>(2);
  store_ = site_->open(clock_);
  service_ = std::make_unique<Service>(*store_, *loops_, clock_, metrics_,
                                       ServiceOptions{.read_spacing = Duration(0)});
}

void MessageStoreConformance::apply(ChannelWrites writes) {
  if (writes.channel.empty()) {
    writes.channel = "c";
  }
  must(run(store_->apply({&writes, 1})));
}

std::vector<Row> MessageStoreConformance::read_all(std::string_view channel, RowQuery query) {
  std::vector<Row> rows;
  while (true) {
    RowSlice slice = must(run(store_->read(channel, query)));
    EXPECT_LE(slice.rows.size(), query.limit);
    std::ranges::move(slice.rows, std::back_inserter(rows));

    if (!slice.stopped_at) {
      return rows;
    }
    if (query.order == Order::kNewestFirst) {
      query.newest = predecessor(*slice.stopped_at);
    } else {
      query.oldest = successor(*slice.stopped_at);
    }
  }
}

void MessageStoreConformance::set_retention(SetRetention change) {
  std::future<Result<>> set = std::async(
      std::launch::async, [&] { return run(service_->set_retention(std::move(change))); });

  while (set.wait_for(std::chrono::milliseconds(1)) != std::future_status::ready) {
    if (store_->is_shared() && clock_.until_next_alarm() == kPolicyLease) {
      clock_.advance(kPolicyLease);
    }
  }
  must(set.get());
}

MessageId MessageStoreConformance::id_ago(Duration age, int counter) const {
  return MessageId{number(first_id_at(clock_.now() - age)) + counter};
}

Row row_at(MessageId id, std::string content) {
  return {.message = {.id = id, .version = id, .author_id = "u1", .content = std::move(content)}};
}

std::string describe_page(std::string_view channel, const Page& page) {
  using ::testing::PrintToString;

  std::string text = fmt::format("{}: older {}, newer {}\n", channel, PrintToString(page.older),
                                 PrintToString(page.newer));
  for (const Message& message : page.messages) {
    text += PrintToString(message) + "\n";
  }
  return text;
}

void PrintTo(Snowflake snowflake, std::ostream* out) {
  *out << number(snowflake);
}

void PrintTo(const Message& message, std::ostream* out) {
  *out << fmt::format("{} v{} by {}: '{:.200}' {:.200} reply_to {} edited {}", number(message.id),
                      number(message.version), message.author_id, message.content, message.metadata,
                      message.reply_to ? std::to_string(number(*message.reply_to)) : "-",
                      message.edited_at ? format_time(*message.edited_at) : "-");
  *out << fmt::format(" mentions {}", message.mentions);

  const Summary& summary = message.summary;
  *out << fmt::format(" replies {} last {}{}", summary.reply_count,
                      summary.last_reply_id ? std::to_string(number(*summary.last_reply_id)) : "-",
                      summary.is_pinned ? " pinned" : "");
  for (const auto& [emoji, count] : summary.reactions) {
    *out << fmt::format(" {}x{}", emoji, count);
  }
}

void PrintTo(const Row& row, std::ostream* out) {
  *out << (row.deleted ? "marker " : "row ") << ::testing::PrintToString(row.message);
}

void PrintTo(const SideRecord& record, std::ostream* out) {
  using ::testing::PrintToString;

  const auto& [list, key] = record.key;
  *out << fmt::format("space {} of {} {} {} v{}: {:.200}", std::to_underlying(list.space),
                      list.scope, PrintToString(list.group), PrintToString(key),
                      number(record.version),
                      record.value ? PrintToString(*record.value) : "marker");
}

}  // namespace levee::messages
