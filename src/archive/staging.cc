#include "archive/staging.h"

#include "archive/accounts.h"
#include "archive/file_names.h"
#include "wire/message_requests.h"

namespace levee::archive {
namespace {

// A position is the part's number, and below it that of the line.
constexpr int kLineBits = 40;

}  // namespace

std::uint64_t Staging::begin_file(const std::string& name) {
  const std::uint64_t number = files_.size();

  const PartName part = PartName::of(name);

  // A part that is met again starts a series of its own.
  const bool is_new =
      series_by_name_.try_emplace(fmt::format("{}/{}", part.whole, part.number), number).second;
  const std::uint64_t series =
      is_new ? series_by_name_.try_emplace(part.whole, number).first->second : number;

  files_.push_back({.name = name, .series = series, .part = part.number});
  last_by_channel_.clear();
  return number;
}

Result<> Staging::take(const Place& place, Result<Record> record) {
  if (!record && record.error().code == Code::kFailedPrecondition) {
    return at_line(place.line, record.error());
  }

  if (record && !run_.options.account.empty()) {
    LEVEE_TRY(move_to_account(place.file, record->message));
  }

  const Result<messages::Import> import =
      record ? wire::to_import(record->message) : Failure(record.error());
  if (!import) {
    return report(place, /*is_refusal=*/true, import.error().message);
  }
  if (!record->owner.empty()) {
    LEVEE_TRY(owners_.check(record->message.channel_id(), record->owner));
  }

  File& file = files_.at(place.file);
  if (!record->warning.empty() && !std::exchange(file.has_warned, true)) {
    LEVEE_TRY(report(place, /*is_refusal=*/false,
                     fmt::format("warning, here and perhaps further on: {}", record->warning)));
  }

  if (file.key_name.empty()) {
    file.key_name = record->key_name;
  }

  ++record_count_;
  file.has_records = true;
  has_parent_keys_ |= !record->parent_key.empty();
  has_keys_without_id_ |= !record->key.empty() && !import->has_id;

  const auto line = static_cast<std::int64_t>(place.record > 0 ? place.record : place.line);
  const Staged staged{.record = std::move(*record),
                      .place = place,
                      .id = import->message.id,
                      .likeness = import->likeness(),
                      .series = file.series,
                      .position = (file.part << kLineBits) + line};
  return import->match_by_text && !import->has_id ? add_by_direction(staged)
                                                  : sorter_->add(staged.encode());
}

Result<> Staging::move_to_account(std::uint64_t file, v1::ImportedMessage& message) {
  std::string name = moved_to_account(run_.options.account, message.channel_id());

  const bool is_in_full = name == message.channel_id();
  if (is_named_in_full_.try_emplace({file, name}, is_in_full).first->second != is_in_full) {
    return needs_flag("--account would merge its channels {} and {}: leave it out, or give another",
                      quote(name), quote(cut_at(name, '/').after));
  }

  message.set_channel_id(std::move(name));
  return {};
}

Result<> Staging::report(const Place& place, bool is_refusal, std::string_view text) {
  ByteWriter held;
  return reports_.add(place.encode(held).byte(is_refusal ? 1 : 0).raw(text).view());
}

Result<> Staging::publish_reports() {
  return reports_.release([this](std::string_view held) {
    ByteReader in(held);
    const Place place = Place::decode(in);
    if (!state_of(place.file).is_discarded) {
      run_.summary.refused += in.byte();
      run_.note(describe(place), in.rest());
    }
    return Result<>();
  });
}

// Where a table lists the newest first, the later of two rows with one time was sent first. That
// is known only when all its parts have been read, so the rows wait unless a time has risen.
Result<> Staging::add_by_direction(const Staged& staged) {
  Direction& direction = files_.at(staged.series).direction;

  if (direction != Direction::kHasRisen) {
    messages::MessageId& last =
        last_by_channel_.try_emplace(staged.record.message.channel_id(), staged.id).first->second;
    if (staged.id != last) {
      direction = staged.id > last ? Direction::kHasRisen : Direction::kOnlyFalls;
      last = staged.id;
    }
  }
  return direction == Direction::kHasRisen ? sorter_->add(staged.encode())
                                           : undirected_.add(staged.encode());
}

Result<> Staging::release_undirected() {
  return undirected_.release([&](std::string_view bytes) {
    Staged staged = Staged::decode(bytes);
    if (files_.at(staged.series).direction == Direction::kOnlyFalls) {
      staged.position = -staged.position;
    }
    return sorter_->add(staged.encode());
  });
}

bool Staging::has_records() const {
  return std::ranges::any_of(
      files_, [](const File& file) { return file.has_records && !file.state.is_discarded; });
}

bool Staging::has_used(ReadFlag flag) const {
  return std::ranges::any_of(files_, [&](const File& file) {
    return file.state.has_used(flag) && !file.state.is_discarded;
  });
}

std::string Staging::describe(const Place& place) const {
  return fmt::format("{}: line {}{}", name_of(place.file), place.line,
                     place.record > 0 ? fmt::format(", record {}", place.record) : "");
}

Result<> Staging::drain(const Visit& visit) {
  LEVEE_TRY(release_undirected());
  const std::unique_ptr<Sorter> sorter = std::move(sorter_);

  return sorter->drain([&](std::string_view bytes) {
    Staged staged = Staged::decode(bytes);
    return state_of(staged.place.file).is_discarded ? Result<>() : visit(std::move(staged));
  });
}

}  // namespace levee::archive
