#include "archive/slack/workspaces.h"

#include "archive/files/file_names.h"
#include "archive/slack/chat_items.h"
#include "archive/slack/edit_log.h"
#include "archive/slack/record.h"
#include "archive/slack/tokens.h"
#include "archive/text/encoding.h"
#include "archive/text/read_errors.h"

namespace levee::archive::slack {

namespace fs = std::filesystem;

namespace {

constexpr std::uint64_t kSamplesPerFile = 4;

bool is_in_grid(const fs::path& workspace, const fs::path& top) {
  return workspace.parent_path().filename() == "teams" && is_inside(workspace, top);
}

// The prefix that a workspace of Enterprise Grid gives its channels' names.
std::string grid_prefix(const fs::path& workspace, const fs::path& top) {
  return is_in_grid(workspace, top) ? to_nfc(workspace.filename().native()) + "/" : "";
}

std::string names_of(const JsonObject& user) {
  const JsonObject profile = user.object("profile");

  JsonObject names;
  names.add("name", user.text("name"));
  names.add("real_name", user.text("real_name"));
  names.add("real_name", profile.text("real_name"));
  names.add("display_name", profile.text("display_name"));
  return names.to_json();
}

// A deferred message or log entry. Its encoding gives the sort order.
struct DeferredRecord {
  static DeferredRecord decode(std::string_view bytes) {
    ByteReader in(bytes);
    return {.channel = static_cast<std::size_t>(in.ascending()),
            .subject = in.ascending(),
            .is_log_entry = in.byte() != 0,
            .id = in.ascending(),
            .location = RecordLocation::decode(in),
            .json = in.rest()};
  }

  std::string encode() const {
    ByteWriter out;
    out.ascending(channel).ascending(subject).byte(is_log_entry ? 1 : 0).ascending(id);
    return location.encode(out).raw(json).take();
  }

  std::size_t channel = 0;
  std::int64_t subject = 0;  // The ID of the message that it is, or is about.
  bool is_log_entry = false;
  std::int64_t id = 0;
  RecordLocation location;
  std::string_view json;
};

}  // namespace

messages::Fingerprint sample_of(std::int64_t id, std::string_view author, std::string_view text) {
  return messages::fingerprint_of({.author_id = std::string(author),
                                   .content = std::string(text),
                                   .reply_to = messages::MessageId{id}});
}

fs::path export_folder(const fs::path& day_file, const fs::path& top) {
  const fs::path workspace = day_file.parent_path().parent_path();
  const fs::path folder =
      is_in_grid(workspace, top) ? workspace.parent_path().parent_path() : workspace;
  return is_inside(folder, top) ? folder : top;
}

Result<> Workspaces::describe(const SourceFile& source, const RecordLocation& location,
                              const JsonObject& entry) {
  IndexFile& index = indexes_[source.number];
  if (index.folder.empty()) {
    index.folder = source.path.parent_path();
  }

  const std::string id(entry.text("id"));
  if (std::ranges::count(kUserIndexes, source.path.filename().native()) > 0) {
    index.users[id] = names_of(entry);
  } else if (!id.empty()) {
    // A direct message has no name, and its folder is called by its ID.
    index.channels.push_back(
        {.id = id, .name = entry.has("name") ? to_nfc(entry.text("name")) : id});

    ByteWriter encoded;
    location.encode(encoded).sized(index.folder.native()).raw(without_tokens(entry.to_json()));
    return channel_entries_.add(encoded.view());
  }
  return {};
}

Result<> Workspaces::defer(const SourceFile& source, const RecordLocation& location,
                           std::string_view json) {
  if (current_file_ != source.number) {
    LEVEE_TRY(begin_file(source));
  }

  const std::string safe = without_tokens(json);
  const Result<JsonObject> record = JsonObject::parse(safe);
  const Result<std::int64_t> id =
      record ? id_of("ts", record->text("ts")) : Failure(record.error());
  if (!id) {
    return source.sink.add(location, Failure(id.error()));
  }

  DeferredRecord deferred{
      .channel = current_channel_, .subject = *id, .id = *id, .location = location, .json = safe};
  if (is_log_entry(*record)) {
    ++log_entries_;
    const Result<std::int64_t> subject = id_of("ts", subject_ts(*record));
    deferred.subject = subject.value_or(0);
    deferred.is_log_entry = true;
    return subject ? deferred_->add(deferred.encode()) : Result<>();
  }

  SourceChannel& channel = channels_[current_channel_];
  if (record->has("team")) {
    channel.teams.emplace(record->text("team"));
  }
  if (location.record <= kSamplesPerFile) {
    channel.samples.push_back(sample_of(*id, author_of(*record), record->text("text")));
  }
  return deferred_->add(deferred.encode());
}

Result<> Workspaces::begin_file(const SourceFile& source) {
  const fs::path folder = source.path.parent_path();
  const bool is_in_channel_folder = is_day_file(source.path) && !source.folder.empty();
  const bool is_alone = source.is_named || folder == source.top;
  const bool is_named_by_flag =
      !source.options.channel.empty() && (is_alone || !is_in_channel_folder);

  if (!is_in_channel_folder && !is_named_by_flag) {
    return needs_flag("these are Slack's messages, but not in a channel's folder: give --channel");
  }
  if (is_named_by_flag) {
    source.state().use(ReadFlag::kChannel);
  }
  if (is_in_channel_folder && is_alone) {
    outer_folders_.insert(folder.parent_path());
  }

  // A file outside a channel's folder is a channel by itself, in an unknown workspace.
  const fs::path key = is_in_channel_folder ? folder : source.path / "messages";
  const auto [known, is_new] = channel_by_folder_.try_emplace(key, channels_.size());
  if (is_new) {
    channels_.push_back({.folder = key,
                         .name = is_named_by_flag ? source.options.channel
                                                  : grid_prefix(key.parent_path(), source.top),
                         .is_named_by_flag = is_named_by_flag});
  }

  current_file_ = source.number;
  current_channel_ = known->second;
  channels_[current_channel_].files.push_back(source.number);
  return {};
}

void Workspaces::merge_indexes(RecordSink& sink) {
  for (auto& [file, index] : std::exchange(indexes_, {})) {
    if (sink.state_of(file).is_discarded) {
      continue;
    }

    Workspace& workspace = workspaces_[index.folder];
    workspace.users.merge(index.users);
    for (const IndexedChannel& listed : index.channels) {
      workspace.channels[listed.name] = listed;

      // Slack's zip doesn't say that its names are UTF-8, so Windows unpacks them as a code page's.
      for (const char* code_page : {"cp437", "cp850"}) {
        workspace.channels.try_emplace(misread_as(code_page, listed.name), listed);
      }
    }
  }
}

std::span<const SourceChannel> Workspaces::identify_channels(RecordSink& sink) {
  merge_indexes(sink);

  for (SourceChannel& channel : channels_) {
    std::erase_if(channel.files, [&](auto file) { return sink.state_of(file).is_discarded; });

    const fs::path folder = channel.folder.parent_path();
    const Workspace& workspace = workspaces_[folder];
    const std::string folder_name = to_nfc(channel.folder.filename().native());
    const auto listed = workspace.channels.find(folder_name);
    const bool is_listed = listed != workspace.channels.end();

    channel.id = is_listed ? listed->second.id : "";
    if (!channel.is_named_by_flag) {
      channel.name += is_listed ? listed->second.name : folder_name;
    }

    // The organisation's list has the members of all its workspaces.
    const Users& everyone = workspaces_[folder.parent_path().parent_path()].users;
    const bool is_team = folder.parent_path().filename() == "teams" && !everyone.empty();
    channel.users = is_team ? &everyone : &workspace.users;
  }
  return channels_;
}

Result<std::uint64_t> Workspaces::finish(std::span<const std::string> names, RecordSink& sink) {
  LEVEE_TRY(deliver_channel_items(names, sink));

  // A message is delivered once all the log entries about it have been applied.
  DeferredRecord last;
  std::optional<JsonObject> message;
  const auto deliver = [&]() -> Result<> {
    std::optional<JsonObject> whole = std::exchange(message, std::nullopt);
    return whole ? sink.add(last.location,
                            complete_record(std::move(*whole), last.channel, names[last.channel]))
                 : Result<>();
  };

  const std::unique_ptr<ExternalSorter> sorted = std::move(deferred_);
  LEVEE_TRY(sorted->drain([&](std::string_view bytes) -> Result<> {
    const DeferredRecord deferred = DeferredRecord::decode(bytes);
    if (sink.state_of(deferred.location.file).is_discarded) {
      return {};
    }
    if (!deferred.is_log_entry || deferred.channel != last.channel ||
        deferred.subject != last.subject) {
      LEVEE_TRY(deliver());
      last = {
          .channel = deferred.channel, .subject = deferred.subject, .location = deferred.location};
    }

    JsonObject record = LEVEE_TRY(JsonObject::parse(deferred.json));
    message =
        deferred.is_log_entry ? apply_log_entry(std::move(message), record) : std::move(record);
    return {};
  }));

  LEVEE_TRY(deliver());
  return log_entries_;
}

// A channel that has no messages to import has no name chosen for it, and is left out.
Result<> Workspaces::deliver_channel_items(std::span<const std::string> names, RecordSink& sink) {
  const auto is_kept = [&](std::uint64_t file) { return !sink.state_of(file).is_discarded; };

  std::map<std::pair<fs::path, std::string>, std::size_t> by_workspace_and_id;
  for (std::size_t index = 0; index < channels_.size(); ++index) {
    const SourceChannel& channel = channels_[index];
    if (std::ranges::any_of(channel.files, is_kept)) {
      by_workspace_and_id.try_emplace({channel.folder.parent_path(), channel.id}, index);
    }
  }

  return channel_entries_.drain([&](std::string_view encoded) -> Result<> {
    ByteReader in(encoded);
    const RecordLocation location = RecordLocation::decode(in);
    const fs::path workspace = in.sized();
    const JsonObject entry = LEVEE_TRY(JsonObject::parse(in.rest()));

    const auto found = by_workspace_and_id.find({workspace, std::string(entry.text("id"))});
    if (found == by_workspace_and_id.end() || !is_kept(location.file)) {
      return {};
    }

    channels_[found->second].has_listed_pins |= entry.has("pins");
    for (ChatItem& item : items_of_channel(entry)) {
      item.record.set_channel_id(names[found->second]);
      LEVEE_TRY(sink.add_chat(location, std::move(item)));
    }
    return {};
  });
}

Result<ImportRecord> Workspaces::complete_record(JsonObject message, std::size_t channel,
                                                 const std::string& name) const {
  const SourceChannel& source = channels_[channel];

  for (const Users* users : {&workspaces_.at(source.folder.parent_path()).users, source.users}) {
    if (const auto names = users->find(author_of(message)); names != users->end()) {
      message.add_json("author", names->second);
    }
  }
  message.add(kSourceChannelId, source.id);

  std::optional<ChatItem> pin = source.has_listed_pins ? std::nullopt : pin_of(message, source.id);
  ImportRecord record = LEVEE_TRY(to_record(std::move(message), name));
  if (pin) {
    record.chat.push_back(std::move(*pin));
  }
  return record;
}

}  // namespace levee::archive::slack
