#include "archive/slack/tokens.h"

#include "archive/channels/listing.h"
#include "archive/slack/record.h"

namespace levee::archive::slack {
namespace {

constexpr std::string_view kTokenStart = "=xox";
constexpr std::string_view kNameBytes = "abcdefghijklmnopqrstuvwxyz_";
constexpr std::string_view kTokenBytes =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.%";

// An ampersand as it is, and as JSON and Slack's own markup may escape it. The longest first.
constexpr std::array<std::string_view, 5> kSeparators = {"\\u0026amp;", "\\u0026", "&amp;", "&",
                                                         "?"};

template <class Matches>
std::string_view find_separator(Matches matches) {
  const auto found = std::ranges::find_if(kSeparators, matches);
  return found != kSeparators.end() ? *found : "";
}

Result<bool> drop_tokens_of(client::Client& client, const v1::Message& message) {
  v1::EditMessageRequest edit;
  if (std::string content = without_tokens(message.content()); content != message.content()) {
    edit.set_content(std::move(content));
  }
  if (std::string metadata = without_tokens(message.metadata()); metadata != message.metadata()) {
    edit.set_metadata(std::move(metadata));
  }
  if ((!edit.has_content() && !edit.has_metadata()) || !imported_metadata(message)) {
    return false;
  }

  edit.set_channel_id(message.channel_id());
  edit.set_id(message.id());
  edit.set_if_version(message.has_version() ? message.version() : message.id());
  LEVEE_TRY(client.call<v1::Message>(edit));
  return true;
}

}  // namespace

std::string without_tokens(std::string_view text) {
  std::string kept;
  for (std::size_t equals = text.find(kTokenStart); equals != std::string_view::npos;
       equals = text.find(kTokenStart)) {
    const std::string_view head = text.substr(0, equals);
    const std::string_view link = head.substr(0, head.find_last_not_of(kNameBytes) + 1);

    // A full stop at the end belongs to the sentence.
    std::size_t end = std::min(text.find_first_not_of(kTokenBytes, equals + 1), text.size());
    end = text.find_last_not_of('.', end - 1) + 1;
    const std::string_view rest = text.substr(end);

    kept += link;
    const std::string_view before = find_separator([&](auto each) { return kept.ends_with(each); });
    const std::string_view after =
        find_separator([&](auto each) { return each != "?" && rest.starts_with(each); });

    if (before.empty()) {
      kept += text.substr(link.size(), end - link.size());
    } else if (after.empty()) {
      kept.resize(kept.size() - before.size());
    } else {
      end += after.size();
    }
    text.remove_prefix(end);
  }
  return kept.append(text);
}

Result<std::uint64_t> drop_stored_tokens(client::Client& client) {
  std::uint64_t count = 0;
  const auto drop_in_page = [&](const v1::ExportMessagesResponse& page) -> Result<> {
    for (const v1::Message& message : page.messages()) {
      count += LEVEE_TRY(drop_tokens_of(client, message)) ? 1 : 0;
    }
    return {};
  };

  LEVEE_TRY(for_each_channel(client, [&](const std::string& channel) {
    return for_each_page(client, channel, drop_in_page);
  }));
  return count;
}

}  // namespace levee::archive::slack
