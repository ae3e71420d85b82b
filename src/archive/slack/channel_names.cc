#include "archive/slack/channel_names.h"

#include <absl/container/flat_hash_map.h>

#include "archive/channels/accounts.h"
#include "archive/channels/listing.h"
#include "archive/slack/record.h"
#include "archive/text/encoding.h"
#include "archive/text/read_errors.h"
#include "base/text.h"

namespace levee::archive::slack {
namespace {

using SourceChannels = std::vector<const SourceChannel*>;

// What a stored channel's messages reveal about the Slack channel that they came from. Messages
// from an export without its index, or imported by Levee 0.1, don't have that channel's ID.
struct ChannelOrigin {
  std::string source_id;
  std::set<std::string> teams;
  std::set<std::string> authors;
  std::set<const SourceChannel*> overlaps;  // The sources that have one of its messages.
};

bool is_same_channel(const SourceChannel& one, const SourceChannel& other) {
  return one.id.empty() || other.id.empty() ? one.name == other.name : one.id == other.id;
}

bool overlaps_only(const ChannelOrigin& origin, const SourceChannel& source) {
  return std::ranges::all_of(origin.overlaps,
                             [&](const auto* other) { return is_same_channel(*other, source); });
}

// Whether the stored channel certainly came from `source`.
bool is_from(const ChannelOrigin& origin, const SourceChannel& source) {
  return origin.source_id.empty() ? origin.overlaps.contains(&source)
                                  : origin.source_id == source.id;
}

// Whether anything shows that it came from another Slack channel.
bool is_from_another(const ChannelOrigin& origin, const SourceChannel& source) {
  if (!origin.source_id.empty() && !source.id.empty()) {
    return origin.source_id != source.id;
  }

  const auto shares_none = [](const std::set<std::string>& stored, const auto& exported) {
    return !stored.empty() && !exported.empty() &&
           std::ranges::none_of(stored, [&](const auto& each) { return exported.contains(each); });
  };
  return !overlaps_only(origin, source) || shares_none(origin.teams, source.teams) ||
         shares_none(origin.authors, *source.users);
}

class NameChooser {
 public:
  NameChooser(const SourceChannels& sources, const ImportRun& run, RecordSink& sink)
      : sources_(sources), run_(run), sink_(sink) {
    for (const SourceChannel* source : sources) {
      for (const messages::Fingerprint sample : source->samples) {
        sampled_[sample].push_back(source);
      }
    }
  }

  // The rest of the account is read only if a channel isn't found under its own name.
  Result<> scan_store() {
    std::set<std::string, std::less<>> accounts;
    accounts.emplace(account_of(in_account(run_.options.account, "any")));
    std::set<std::string> own_names;
    bool are_all_found = true;

    for (const SourceChannel* source : sources_) {
      const std::string name = own_name(*source);
      if (own_names.insert(name).second && check_name("channel", name)) {
        LEVEE_TRY(scan_channel(name, /*is_thorough=*/true));
      }
      accounts.emplace(account_of(name));
      are_all_found = are_all_found && is_from(origins_[name], *source);
    }

    return are_all_found ? Result<>() : for_each_channel(run_.client, [&](const std::string& name) {
      const bool is_candidate = accounts.contains(account_of(name)) && !own_names.contains(name);
      return is_candidate ? scan_channel(name, /*is_thorough=*/false) : Result<>();
    });
  }

  // Chooses the names for one workspace. If the workspace was imported before, a clash is with a
  // channel that had the name earlier, and only the clashing channel is left out. Otherwise the
  // whole workspace is left out, because it belongs in another account.
  void choose(const SourceChannels& workspace, std::map<const SourceChannel*, std::string>& names) {
    SourceChannels clashing;
    bool is_known = false;
    for (const SourceChannel* source : workspace) {
      const std::optional<std::string> earlier = earlier_name(*source);
      names[source] = earlier.value_or(own_name(*source));
      is_known = is_known || earlier;
      if (!earlier && is_from_another(origins_[names[source]], *source)) {
        clashing.push_back(source);
      }
    }

    for (const SourceChannel* source : clashing) {
      report_clash(*source, is_known);
    }
    for (const SourceChannel* source : workspace) {
      if (is_known ? std::ranges::count(clashing, source) == 0 : clashing.empty()) {
        claim(names[source], *source);
      } else {
        discard(*source);
      }
    }
  }

 private:
  std::string own_name(const SourceChannel& source) const {
    return in_account(run_.options.account, source.name);
  }

  // Reads the channel until it finds a Slack channel's ID. Unless `is_thorough`, it also stops at a
  // page that has nothing from Slack, so that most channels cost one short read.
  Result<> scan_channel(const std::string& channel, bool is_thorough) {
    constexpr int kFirstPage = 16;
    constexpr int kLaterPages = 1000;

    v1::ExportMessagesRequest request;
    request.set_channel_id(channel);
    request.set_limit(kFirstPage);

    while (true) {
      const auto page = LEVEE_TRY(run_.client.call<v1::ExportMessagesResponse>(request));
      bool has_any = false;
      for (const v1::Message& message : page.messages()) {
        if (const std::optional<JsonObject> metadata = imported_metadata(message)) {
          has_any = true;
          if (add_evidence(channel, message, *metadata)) {
            return {};
          }
        }
      }

      if (!page.has_cursor() || !(has_any || is_thorough || page.messages().empty())) {
        return {};
      }
      request.set_cursor(page.cursor());
      request.set_limit(kLaterPages);
    }
  }

  // Returns true if the message has its source's ID.
  bool add_evidence(const std::string& channel, const v1::Message& message,
                    const JsonObject& metadata) {
    constexpr std::size_t kMaxAuthors = 100;

    ChannelOrigin& origin = origins_[channel];
    if (metadata.has("team")) {
      origin.teams.emplace(metadata.text("team"));
    }
    if (!metadata.has("bot_id") && message.author_id() != "USLACKBOT" &&
        origin.authors.size() < kMaxAuthors) {
      origin.authors.insert(message.author_id());
    }

    const auto sampled =
        sampled_.find(sample_of(message.id(), message.author_id(), message.content()));
    for (const SourceChannel* source :
         sampled != sampled_.end() ? sampled->second : SourceChannels()) {
      origin.overlaps.insert(source);
      overlapping_[source].insert(channel);
    }

    origin.source_id = metadata.text(kSourceChannelId);
    if (!origin.source_id.empty()) {
      name_by_id_.try_emplace(origin.source_id, channel);
    }
    return !origin.source_id.empty();
  }

  std::optional<std::string> earlier_name(const SourceChannel& source) {
    std::string own = own_name(source);
    if (is_from(origins_[own], source)) {
      return own;
    }
    if (const auto known = name_by_id_.find(source.id); known != name_by_id_.end()) {
      return known->second;
    }

    // A stored channel into which several sources were merged belongs to none of them.
    for (const std::string& name : overlapping_[&source]) {
      const ChannelOrigin& origin = origins_[name];
      if (is_from(origin, source) && overlaps_only(origin, source) &&
          (!source.id.empty() || to_nfc(name) == own)) {
        return name;
      }
    }
    return std::nullopt;
  }

  // Reserves the name: later workspaces of this import treat the channel as already stored.
  void claim(const std::string& name, const SourceChannel& source) {
    ChannelOrigin& origin = origins_[name];
    origin.teams.insert(source.teams.begin(), source.teams.end());
    if (!source.id.empty()) {
      origin.source_id = source.id;
      name_by_id_.try_emplace(source.id, name);
    }

    if (name != own_name(source)) {
      run_.note(source.folder,
                fmt::format("goes into {}, which has its earlier messages", quote(name)));
    }
  }

  void report_clash(const SourceChannel& source, bool is_workspace_known) const {
    const std::string_view advice =
        is_workspace_known ? "this one was left out: import its folder with --channel, or all with "
                             "another --account"
                           : "none of this workspace was imported: give it an --account of its own";
    run_.fail_file(source.folder,
                   needs_flag("channel {} holds another Slack channel's messages, so {}",
                              quote(own_name(source)), advice)
                       .error());
  }

  void discard(const SourceChannel& source) {
    for (const std::uint64_t file : source.files) {
      sink_.state_of(file).is_discarded = true;
    }
  }

  const SourceChannels& sources_;
  const ImportRun& run_;
  RecordSink& sink_;

  absl::flat_hash_map<messages::Fingerprint, SourceChannels> sampled_;
  std::map<std::string, ChannelOrigin> origins_;  // By channel.
  std::map<std::string, std::string> name_by_id_;
  std::map<const SourceChannel*, std::set<std::string>> overlapping_;
};

}  // namespace

Result<std::vector<std::string>> choose_channel_names(std::span<const SourceChannel> sources,
                                                      const ImportRun& run, RecordSink& sink) {
  SourceChannels unnamed;
  std::map<std::filesystem::path, SourceChannels> workspaces;
  std::map<const SourceChannel*, std::string> chosen;
  for (const SourceChannel& source : sources) {
    chosen[&source] = in_account(run.options.account, source.name);
    if (!source.is_named_by_flag && !source.files.empty()) {
      unnamed.push_back(&source);
      workspaces[source.folder.parent_path()].push_back(&source);
    }
  }

  NameChooser chooser(unnamed, run, sink);
  LEVEE_TRY(chooser.scan_store());
  for (const auto& [folder, workspace] : workspaces) {
    chooser.choose(workspace, chosen);
  }

  std::vector<std::string> names;
  for (const SourceChannel& source : sources) {
    names.push_back(chosen.at(&source));
  }
  return names;
}

}  // namespace levee::archive::slack
