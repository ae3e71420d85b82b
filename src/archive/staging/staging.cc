#include "archive/staging/staging.h"

#include "archive/channels/accounts.h"
#include "archive/files/file_names.h"
#include "archive/text/read_errors.h"
#include "wire/chat_requests.h"
#include "wire/message_requests.h"
#include "wire/names.h"

namespace levee::archive {
namespace {

// A position has the part's number in its high bits, and the line's number in these low bits.
constexpr int kLineBits = 40;

Result<> check_chat_item(const ChatItem& item) {
  LEVEE_TRY(wire::check_new_name("channel_id", item.record.channel_id()));

  // A ReactionList has checked these, which may name more users than one record takes. They, and
  // pins, get their message's ID only once it is imported.
  if (!item.is_native && (item.record.has_reaction() || item.record.has_pin())) {
    return {};
  }

  LEVEE_TRY(wire::to_writes(item.record));
  return {};
}

}  // namespace

std::uint64_t Staging::begin_file(const std::string& name) {
  const std::uint64_t number = files_.size();

  const PartName part = PartName::of(name);

  // A part that is read a second time starts a series of its own.
  const bool is_new =
      series_by_name_.try_emplace(fmt::format("{}/{}", part.whole, part.number), number).second;
  const std::uint64_t series =
      is_new ? series_by_name_.try_emplace(part.whole, number).first->second : number;

  files_.push_back({.name = name, .series = series, .part = part.number});
  last_by_channel_.clear();
  return number;
}

Result<> Staging::add(const RecordLocation& location, Result<ImportRecord> record) {
  if (!record && record.error().code == Code::kFailedPrecondition) {
    return at_line(location.line, record.error());
  }

  if (record && !run_.options.account.empty()) {
    LEVEE_TRY(move_to_account(location.file, *record->message.mutable_channel_id()));
  }

  Result<messages::Import> import =
      record ? wire::to_import(record->message) : Failure(record.error());
  if (!import) {
    return report(location, /*is_refusal=*/true, import.error().message);
  }
  if (!record->owner.empty()) {
    LEVEE_TRY(owners_.check(record->message.channel_id(), record->owner));
  }

  StagedFile& file = files_.at(location.file);
  if (!record->warning.empty() && !std::exchange(file.has_warned, true)) {
    LEVEE_TRY(report(location, /*is_refusal=*/false,
                     fmt::format("warning, here and perhaps further on: {}", record->warning)));
  }

  if (file.key_name.empty()) {
    file.key_name = record->key_name;
  }

  has_parent_keys_ |= !record->parent_key.empty();
  has_keys_without_id_ |= !record->key.empty() && !import->has_id;

  return stage({record->message.channel_id(), std::move(*import)},
               {.location = location,
                .key = std::move(record->key),
                .parent_key = std::move(record->parent_key),
                .pins_parent = record->pins_parent,
                .chat = std::move(record->chat)});
}

Result<> Staging::add_checked(const RecordLocation& location, CheckedMessage&& message) {
  if (!run_.options.account.empty()) {
    LEVEE_TRY(move_to_account(location.file, message.channel));
    if (const Result<> checked = wire::check_new_name("channel_id", message.channel); !checked) {
      return report(location, /*is_refusal=*/true, checked.error().message);
    }
  }

  return stage(message, {.location = location});
}

// Gives the record its place in its series.
Result<> Staging::stage(const CheckedMessage& message, RecordContext context) {
  const RecordLocation& location = context.location;
  StagedFile& file = files_.at(location.file);
  file.has_records = true;
  ++record_count_;

  const auto line =
      static_cast<std::int64_t>(location.record > 0 ? location.record : location.line);
  context.series = file.series;
  context.position = (file.part << kLineBits) + line;

  encoded_.clear();
  const std::string_view encoded = encode_staged(encoded_, message, context).view();
  return message.import.match_by_text && !message.import.has_id
             ? add_by_time_order(message, file.series, encoded)
             : sorter_->add(encoded);
}

Result<> Staging::add_chat(const RecordLocation& location, ChatItem item) {
  item.record.set_channel_id(moved_to_account(run_.options.account, item.record.channel_id()));

  if (const Result<> checked = check_chat_item(item); !checked) {
    const std::string_view lead = item.is_native ? "" : "warning, a chat record was skipped: ";
    run_.summary.chat_skipped += item.is_native ? 0 : 1;
    return report(location, /*is_refusal=*/item.is_native,
                  fmt::format("{}{}", lead, checked.error().message));
  }
  files_.at(location.file).has_records |= item.is_native;

  ByteWriter out;
  out.name(item.record.channel_id()).ascending(to_unix_ms(item.pinned_at)).ascending(chat_count_++);
  return chat_.add(item.encode(location.encode(out)).view());
}

Result<> Staging::move_to_account(std::uint64_t file, std::string& channel) {
  std::string name = moved_to_account(run_.options.account, channel);

  const bool is_in_full = name == channel;
  if (is_named_in_full_.try_emplace({file, name}, is_in_full).first->second != is_in_full) {
    return needs_flag("--account would merge its channels {} and {}: leave it out, or give another",
                      quote(name), quote(cut_at(name, '/').after));
  }

  channel = std::move(name);
  return {};
}

Result<> Staging::report(const RecordLocation& location, bool is_refusal, std::string_view text) {
  ByteWriter encoded;
  return reports_.add(location.encode(encoded).byte(is_refusal ? 1 : 0).raw(text).view());
}

Result<> Staging::publish_reports() {
  return reports_.drain([this](std::string_view encoded) {
    ByteReader in(encoded);
    const RecordLocation location = RecordLocation::decode(in);
    if (!state_of(location.file).is_discarded) {
      run_.summary.refused += in.byte();
      run_.note(describe(location), in.rest());
    }
    return Result<>();
  });
}

// If a table lists the newest first, the later of two rows with the same time was sent first. The
// order is known only when all its parts have been read, so rows are queued unless a time has
// risen.
Result<> Staging::add_by_time_order(const CheckedMessage& message, std::uint64_t series,
                                    std::string_view encoded) {
  TimeOrder& time_order = files_.at(series).time_order;

  if (time_order != TimeOrder::kHasRisen) {
    const messages::MessageId id = message.id();
    messages::MessageId& last = last_by_channel_.try_emplace(message.channel, id).first->second;
    if (id != last) {
      time_order = id > last ? TimeOrder::kHasRisen : TimeOrder::kOnlyFalls;
      last = id;
    }
  }
  return time_order == TimeOrder::kHasRisen ? sorter_->add(encoded) : unordered_.add(encoded);
}

Result<> Staging::drain_unordered() {
  return unordered_.drain([&](std::string_view bytes) {
    StagedRecord staged = StagedRecord::decode(bytes);
    if (files_.at(staged.series).time_order == TimeOrder::kOnlyFalls) {
      staged.position = -staged.position;
    }
    return sorter_->add(staged.encode());
  });
}

bool Staging::has_records() const {
  return std::ranges::any_of(
      files_, [](const StagedFile& file) { return file.has_records && !file.state.is_discarded; });
}

bool Staging::has_used(ReadFlag flag) const {
  return std::ranges::any_of(files_, [&](const StagedFile& file) {
    return file.state.has_used(flag) && !file.state.is_discarded;
  });
}

std::string Staging::describe(const RecordLocation& location) const {
  return fmt::format("{}: line {}{}", name_of(location.file), location.line,
                     location.record > 0 ? fmt::format(", record {}", location.record) : "");
}

Result<> Staging::drain(const VisitStaged& visit) {
  LEVEE_TRY(drain_unordered());
  const std::unique_ptr<ExternalSorter> sorter = std::move(sorter_);

  return sorter->drain([&](std::string_view bytes) {
    StagedRecord staged = StagedRecord::decode(bytes);
    return state_of(staged.location.file).is_discarded ? Result<>() : visit(std::move(staged));
  });
}

Result<> Staging::drain_chat(const VisitChatItem& visit) {
  return chat_.drain([&](std::string_view bytes) {
    ByteReader in(bytes);
    in.name();
    in.ascending();
    in.ascending();

    const RecordLocation location = RecordLocation::decode(in);
    return state_of(location.file).is_discarded ? Result<>()
                                                : visit(location, ChatItem::decode(in));
  });
}

}  // namespace levee::archive
