#include "archive/slack/channel_names.h"

#include <absl/container/flat_hash_map.h>

#include "archive/accounts.h"
#include "archive/exporter.h"
#include "archive/formats/encoding.h"
#include "archive/slack/record.h"
#include "base/text.h"

namespace levee::archive::slack {
namespace {

using Sources = std::vector<const SourceChannel*>;

// What a stored channel's messages show of the Slack channel that they came from. Those of an
// export without its index, or of Levee 0.1, don't have that channel's ID.
struct History {
  std::string source_id;
  std::set<std::string> teams;
  std::set<std::string> authors;
  std::set<const SourceChannel*> overlaps;  // The sources that have one of its messages.
};

bool is_same_channel(const SourceChannel& one, const SourceChannel& other) {
  return one.id.empty() || other.id.empty() ? one.name == other.name : one.id == other.id;
}

bool overlaps_only(const History& history, const SourceChannel& source) {
  return std::ranges::all_of(history.overlaps,
                             [&](const auto* other) { return is_same_channel(*other, source); });
}

// Whether the history is certainly the source's.
bool is_from(const History& history, const SourceChannel& source) {
  return history.source_id.empty() ? history.overlaps.contains(&source)
                                   : history.source_id == source.id;
}

// Whether anything shows that it isn't.
bool is_from_another(const History& history, const SourceChannel& source) {
  if (!history.source_id.empty() && !source.id.empty()) {
    return history.source_id != source.id;
  }

  const auto shares_none = [](const std::set<std::string>& stored, const auto& exported) {
    return !stored.empty() && !exported.empty() &&
           std::ranges::none_of(stored, [&](const auto& each) { return exported.contains(each); });
  };
  return !overlaps_only(history, source) || shares_none(history.teams, source.teams) ||
         shares_none(history.authors, *source.users);
}

class NameChooser {
 public:
  NameChooser(const Sources& sources, const ImportRun& run, RecordSink& sink)
      : sources_(sources), run_(run), sink_(sink) {
    for (const SourceChannel* source : sources) {
      for (const messages::Fingerprint sample : source->samples) {
        sampled_[sample].push_back(source);
      }
    }
  }

  // The rest of the account is read only if a channel isn't found under its own name.
  Result<> survey_store() {
    std::set<std::string> accounts = {account_of(in_account(run_.options.account, "any"))};
    std::set<std::string> own_names;
    bool are_all_found = true;

    for (const SourceChannel* source : sources_) {
      const std::string name = own_name(*source);
      if (own_names.insert(name).second && check_name("channel", name)) {
        LEVEE_TRY(survey(name, /*is_thorough=*/true));
      }
      accounts.insert(account_of(name));
      are_all_found = are_all_found && is_from(histories_[name], *source);
    }

    return are_all_found ? Result<>() : for_each_channel(run_.client, [&](const std::string& name) {
      const bool is_candidate = accounts.contains(account_of(name)) && !own_names.contains(name);
      return is_candidate ? survey(name, /*is_thorough=*/false) : Result<>();
    });
  }

  // Of one workspace. Where it was imported before, a clash is with a channel that had the name
  // earlier, and costs one channel. Otherwise all of it belongs in another account.
  void choose(const Sources& workspace, std::map<const SourceChannel*, std::string>& names) {
    Sources clashing;
    bool is_known = false;
    for (const SourceChannel* source : workspace) {
      const std::optional<std::string> earlier = earlier_name(*source);
      names[source] = earlier.value_or(own_name(*source));
      is_known = is_known || earlier;
      if (!earlier && is_from_another(histories_[names[source]], *source)) {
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

  // It reads until it finds a source's ID. Unless thorough, it also stops at a page that has
  // nothing from Slack, so that most channels cost one short read.
  Result<> survey(const std::string& channel, bool is_thorough) {
    constexpr int kFirstPage = 16;
    constexpr int kLaterPages = 1000;

    v1::ExportMessagesRequest request;
    request.set_channel_id(channel);
    request.set_limit(kFirstPage);

    while (true) {
      const auto page = LEVEE_TRY(run_.client.call<v1::ExportMessagesResponse>(request));
      bool has_any = false;
      for (const v1::Message& message : page.messages()) {
        if (const std::optional<Fields> metadata = imported_metadata(message)) {
          has_any = true;
          if (learn(channel, message, *metadata)) {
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
  bool learn(const std::string& channel, const v1::Message& message, const Fields& metadata) {
    constexpr std::size_t kMostAuthors = 100;

    History& history = histories_[channel];
    if (metadata.has("team")) {
      history.teams.emplace(metadata.text("team"));
    }
    if (!metadata.has("bot_id") && message.author_id() != "USLACKBOT" &&
        history.authors.size() < kMostAuthors) {
      history.authors.insert(message.author_id());
    }

    const auto sampled =
        sampled_.find(sample_of(message.id(), message.author_id(), message.content()));
    for (const SourceChannel* source : sampled != sampled_.end() ? sampled->second : Sources()) {
      history.overlaps.insert(source);
      overlapping_[source].insert(channel);
    }

    history.source_id = metadata.text(kSourceChannelId);
    if (!history.source_id.empty()) {
      name_by_id_.try_emplace(history.source_id, channel);
    }
    return !history.source_id.empty();
  }

  std::optional<std::string> earlier_name(const SourceChannel& source) {
    std::string own = own_name(source);
    if (is_from(histories_[own], source)) {
      return own;
    }
    if (const auto known = name_by_id_.find(source.id); known != name_by_id_.end()) {
      return known->second;
    }

    // A channel in which several were merged is none of theirs.
    for (const std::string& name : overlapping_[&source]) {
      const History& history = histories_[name];
      if (is_from(history, source) && overlaps_only(history, source) &&
          (!source.id.empty() || composed(name) == own)) {
        return name;
      }
    }
    return std::nullopt;
  }

  // Later workspaces of this import meet it as if it were stored.
  void claim(const std::string& name, const SourceChannel& source) {
    History& history = histories_[name];
    history.teams.insert(source.teams.begin(), source.teams.end());
    if (!source.id.empty()) {
      history.source_id = source.id;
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

  const Sources& sources_;
  const ImportRun& run_;
  RecordSink& sink_;

  absl::flat_hash_map<messages::Fingerprint, Sources> sampled_;
  std::map<std::string, History> histories_;  // By channel.
  std::map<std::string, std::string> name_by_id_;
  std::map<const SourceChannel*, std::set<std::string>> overlapping_;
};

}  // namespace

Result<std::vector<std::string>> choose_channel_names(std::span<const SourceChannel> sources,
                                                      const ImportRun& run, RecordSink& sink) {
  Sources unnamed;
  std::map<std::filesystem::path, Sources> workspaces;
  std::map<const SourceChannel*, std::string> chosen;
  for (const SourceChannel& source : sources) {
    chosen[&source] = in_account(run.options.account, source.name);
    if (!source.is_named_by_flag && !source.files.empty()) {
      unnamed.push_back(&source);
      workspaces[source.folder.parent_path()].push_back(&source);
    }
  }

  NameChooser chooser(unnamed, run, sink);
  LEVEE_TRY(chooser.survey_store());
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
