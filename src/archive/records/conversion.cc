#include "archive/records/conversion.h"

#include <absl/strings/ascii.h>

#include "archive/text/ascii.h"
#include "messages/message.h"
#include "wire/schema.h"

namespace levee::archive {

ImportRecord make_record(std::string_view channel, std::string_view author,
                         std::string_view content, JsonObject rest) {
  ImportRecord record;
  record.message.set_channel_id(std::string(channel));
  record.message.set_author_id(std::string(author));
  record.message.set_content(std::string(content));
  record.message.set_match_by_text(true);

  std::string metadata = rest.to_json();
  if (metadata.size() > messages::kMaxMetadataBytes) {
    rest.shrink_to(messages::kMaxMetadataBytes);
    metadata = rest.to_json();
    record.warning = "metadata over 128 KiB lost its longest parts, which it lists as \"omitted\"";
  }
  if (metadata != "{}") {
    record.message.set_metadata(std::move(metadata));
  }
  return record;
}

Result<messages::Snowflake> parse_snowflake(std::string_view field, std::string_view text) {
  const std::optional<std::int64_t> id = parse_number<std::int64_t>(trim(text));
  if (!id) {
    return invalid("{} must be a whole number with all its digits, got {}", field, quote(text));
  }
  return messages::Snowflake{*id};
}

bool is_time_of(messages::Snowflake id, Time time) {
  return std::chrono::abs(time - time_of(id)) < std::chrono::minutes(1);
}

void set_serial_id(ImportRecord& record, Time time, std::int64_t serial) {
  constexpr std::int64_t kHalf = std::int64_t{1} << (messages::kTimeShift - 1);

  const messages::Snowflake first = messages::first_id_at(time);
  const bool is_out_of_range = first == messages::kBeforeAll || first == messages::kAfterAll;
  const std::int64_t offset = (serial < 0 ? 0 : kHalf) + (serial & (kHalf - 1));
  record.message.set_id(number(first) + (is_out_of_range ? 0 : offset));
}

void add_mention(ImportRecord& record, std::string_view user) {
  const auto& mentions = record.message.mentions();
  if (std::cmp_less(mentions.size(), messages::kMaxMentions) && check_name("mention", user) &&
      std::ranges::count(mentions, user) == 0) {
    record.message.add_mentions(std::string(user));
  }
}

void add_mentions_in_content(ImportRecord& record) {
  constexpr std::string_view kOpening = "<@";

  std::string_view rest = record.message.content();
  while (rest.contains(kOpening)) {
    rest.remove_prefix(rest.find(kOpening) + kOpening.size());
    rest.remove_prefix(rest.starts_with('!') ? 1 : 0);

    const std::string_view user(rest.begin(), std::ranges::find_if_not(rest, absl::ascii_isalnum));
    rest.remove_prefix(user.size());
    if (rest.starts_with('>') || rest.starts_with('|')) {
      add_mention(record, user);
    }
  }
}

void set_edit_time(ImportRecord& record, std::optional<Time> time) {
  if (time && *time >= Time(std::chrono::days(365))) {
    wire::set_time(*record.message.mutable_edited_timestamp(), *time);
  }
}

}  // namespace levee::archive
