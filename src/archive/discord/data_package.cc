#include "archive/discord/data_package.h"

#include "archive/records/conversion.h"
#include "archive/text/ascii.h"
#include "archive/text/read_errors.h"
#include "archive/times/time_reader.h"

namespace levee::archive {
namespace {

std::string lower_name(const std::filesystem::path& path) {
  return absl::AsciiStrToLower(path.filename().string());
}

// A channel's folder is its ID, in newer packages after a "c".
std::string id_in_folder_name(const std::filesystem::path& folder) {
  std::string name = absl::AsciiStrToLower(folder.filename().string());
  name.erase(0, name.starts_with('c') ? 1 : 0);
  return is_digits(name) ? name : "";
}

// JSON files spell the name as `name` does, and a table's column names are read in lower case.
std::string take_either(JsonObject& message, const std::string& name) {
  return message.take(message.has(name) ? name : absl::AsciiStrToLower(name));
}

}  // namespace

bool DiscordPackages::is_description(const std::filesystem::path& path) {
  return lower_name(path) == "user.json" || lower_name(path) == "channel.json";
}

bool DiscordPackages::is_message_file(const std::filesystem::path& path) {
  return (lower_name(path) == "messages.json" || lower_name(path) == "messages.csv") &&
         !id_in_folder_name(path.parent_path()).empty();
}

bool DiscordPackages::is_message(const JsonObject& fields) {
  return fields.has("ID") && fields.has("Timestamp");
}

bool DiscordPackages::is_table_header(std::span<const std::string> names) {
  return std::ranges::is_permutation(names,
                                     std::array{"id", "timestamp", "contents", "attachments"});
}

void DiscordPackages::describe(const SourceFile& source, const JsonObject& members) {
  const std::filesystem::path folder = source.path.parent_path();
  const std::string id(members.text("id"));

  if (lower_name(source.path) == "channel.json") {
    channels_[folder] = {.id = id,
                         .name = std::string(members.text("name")),
                         .recipients = members.list_texts("recipients"),
                         .file = source.number};
  } else if (is_digits(id)) {
    authors_[folder.parent_path()] = {.id = id, .file = source.number};
  }
}

Result<> DiscordPackages::defer(const SourceFile& source, const RecordLocation& location,
                                const JsonObject& message) {
  const bool is_in_package =
      is_message_file(source.path) && (is_message(message) || message.has("id"));
  if (source.state().product == Product::kUnknown) {
    source.state().product = is_in_package ? Product::kDiscordPackage : Product::kOther;
  }

  ByteWriter encoded;
  location.encode(encoded).sized(source.path.parent_path().native()).raw(message.to_json());
  return messages_.add(encoded.view());
}

Result<> DiscordPackages::finish(
    const ReadOptions& options, RecordSink& sink,
    const std::function<void(std::uint64_t file, const Error&)>& failed) {
  const auto is_discarded = [&](std::uint64_t file) { return sink.state_of(file).is_discarded; };
  std::erase_if(authors_, [&](const auto& entry) { return is_discarded(entry.second.file); });
  std::erase_if(channels_, [&](const auto& entry) { return is_discarded(entry.second.file); });

  return messages_.drain([&](std::string_view encoded) -> Result<> {
    ByteReader in(encoded);
    const RecordLocation location = RecordLocation::decode(in);
    const std::filesystem::path folder = in.sized();
    FileState& file = sink.state_of(location.file);
    if (file.is_discarded) {
      return {};
    }

    Result<ImportRecord> record =
        to_record(LEVEE_TRY(JsonObject::parse(in.rest())), folder, options, file);
    if (!record && record.error().code == Code::kFailedPrecondition) {
      file.is_discarded = true;
      failed(location.file, record.error());
      return {};
    }
    return sink.add(location, std::move(record));
  });
}

Result<ImportRecord> DiscordPackages::to_record(JsonObject message,
                                                const std::filesystem::path& folder,
                                                const ReadOptions& options, FileState& file) {
  PackageChannel& channel = channels_[folder];
  if (channel.id.empty()) {
    channel.id = id_in_folder_name(folder);
  }
  if (channel.id.empty() && options.channel.empty()) {
    return needs_flag(
        "these are Discord's messages, but not in a channel's folder: give --channel");
  }

  const std::string& owner = authors_[folder.parent_path().parent_path()].id;
  if (owner.empty() && options.author.empty()) {
    return needs_flag(
        "the author is in the package's Account/user.json: import the whole package, "
        "or give --author");
  }

  if (channel.id.empty()) {
    file.use(ReadFlag::kChannel);
  }
  if (owner.empty()) {
    file.use(ReadFlag::kAuthor);
  }

  const messages::Snowflake id = LEVEE_TRY(parse_snowflake("ID", take_either(message, "ID")));
  const std::string content = take_either(message, "Contents");
  message.add("attachments", take_either(message, "Attachments"));
  message.add("channel_name", channel.name);

  // The ID has the time to the millisecond, so the record's own is only a check.
  const std::string timestamp = take_either(message, "Timestamp");
  const Result<Time> time =
      TimeReader(absl::UTCTimeZone(), options.date_order).read_sent("Timestamp", timestamp);
  const bool time_matches_id = time && is_time_of(id, *time);
  message.add("timestamp", time_matches_id ? "" : timestamp);

  ImportRecord record =
      make_record(channel.id.empty() ? options.channel : channel.id,
                  owner.empty() ? options.author : owner, content, std::move(message));
  record.message.set_id(number(id));
  if (time && !time_matches_id) {
    record.warning = kTimeDiffersFromId;
  }

  add_mentions_in_content(record);

  // The members come with the channel's first message. Only IDs name users here.
  for (const std::string& user : std::exchange(channel.recipients, {})) {
    if (is_digits(user)) {
      record.chat.push_back(member_item(user));
    }
  }
  return record;
}

}  // namespace levee::archive
