#include "migration/repair/journal.h"

#include "base/random.h"
#include "base/run_bounded.h"
#include "base/text.h"

namespace levee::migration {

using messages::Note;

namespace {

constexpr std::size_t kNotesAtOnce = 500;
constexpr std::size_t kNotesProcessedAtOnce = 16;
constexpr Duration kRetiredSlotPoll = std::chrono::milliseconds(10);

std::string namespace_of(const Journal::Section& section) {
  return fmt::format("{}{}", kJournalNamespacePrefixes.at(std::to_underlying(section.kind)),
                     section.migration_id);
}

Result<v1::JournalEntry> parse_note(const Note& note) {
  v1::JournalEntry entry;
  if (!entry.ParseFromString(note.bytes)) {
    return fail(Code::kFailedPrecondition, "the migration's note {} is damaged", note.key);
  }
  return entry;
}

Task<Result<>> process_note(const Note& note, const Journal::Handler& handle,
                            std::vector<Note>& erasures) {
  const v1::JournalEntry entry = LEVEE_CO_TRY(parse_note(note));

  bool is_finished = true;
  for (const v1::WrittenKeys& keys : entry.channels()) {
    is_finished = LEVEE_CO_TRY(co_await handle(keys)) && is_finished;
  }
  if (is_finished) {
    erasures.push_back({.key = note.key});
  }
  co_return Result<>();
}

}  // namespace

Journal::Journal(Clock& clock) : clock_(clock), instance_(random_number()) {}

Time Journal::next_stamp() {
  const std::scoped_lock lock(mutex_);
  last_stamp_ = std::max(last_stamp_ + Duration(1), clock_.now());
  return last_stamp_;
}

Task<Result<>> Journal::write(Section section, std::span<const Note> notes) {
  const std::string note_namespace = namespace_of(section);
  co_return co_await section.store.write_notes(note_namespace, notes, next_stamp());
}

Task<Result<std::size_t>> Journal::record_intent(const StoreRoute& route,
                                                 const v1::JournalEntry& entry) {
  std::size_t slot = 0;
  {
    const std::scoped_lock lock(mutex_);
    if (free_slots_.empty()) {
      free_slots_.push_back(slots_++);
    }
    slot = free_slots_.back();
    free_slots_.pop_back();
    busy_slots_.insert(slot);
  }

  const Note note{fmt::format("{:x}-{}", instance_, slot), entry.SerializeAsString()};
  if (const Result<> written =
          co_await write({*route.primary, route.record.id(), EntryKind::kIntents}, {&note, 1});
      !written) {
    free_slot(slot);
    co_return fail(Code::kUnavailable, "{}", written.error().message);
  }
  co_return slot;
}

void Journal::free_slot(std::size_t slot) {
  const std::scoped_lock lock(mutex_);
  busy_slots_.erase(slot);
  if (slot >= retired_slots_) {
    free_slots_.push_back(slot);
  }
}

void Journal::abandon_slot(std::size_t slot) {
  const std::scoped_lock lock(mutex_);
  busy_slots_.erase(slot);
}

bool Journal::has_busy_slot_below(std::size_t end) {
  const std::scoped_lock lock(mutex_);
  return !busy_slots_.empty() && *busy_slots_.begin() < end;
}

Task<Result<std::size_t>> Journal::retire_slots(std::stop_token stop) {
  std::size_t retired = 0;
  {
    const std::scoped_lock lock(mutex_);
    retired = slots_;
    retired_slots_ = slots_;
    free_slots_.clear();
  }

  while (has_busy_slot_below(retired)) {
    if (stop.stop_requested()) {
      co_return fail(Code::kUnavailable, "the server is stopping");
    }
    co_await clock_.sleep(kRetiredSlotPoll, stop);
  }
  co_return retired;
}

Task<Result<>> Journal::erase_intents(Store& store, std::int64_t migration_id,
                                      std::size_t retired_slots) {
  const Section section{store, migration_id, EntryKind::kIntents};
  const std::string note_namespace = namespace_of(section);
  const std::string own_prefix = fmt::format("{:x}-", instance_);
  const auto is_dead = [&](std::string_view key) {
    return key.starts_with(own_prefix)
               ? parse_number<std::size_t>(key.substr(own_prefix.size())) < retired_slots
               : !store.is_shared();
  };

  for (std::string after;;) {
    const auto notes = LEVEE_CO_TRY(co_await store.read_notes(note_namespace, after, kNotesAtOnce));

    std::vector<Note> erasures;
    for (const Note& note : notes) {
      if (is_dead(note.key)) {
        erasures.push_back({.key = note.key});
      }
    }
    if (!erasures.empty()) {
      LEVEE_CO_TRY(co_await write(section, erasures));
    }

    if (notes.size() < kNotesAtOnce) {
      co_return Result<>();
    }
    after = notes.back().key;
  }
}

Task<Result<>> Journal::record_missed(const StoreRoute& route, const v1::JournalEntry& entry) {
  const Note note{fmt::format("{:x}-{}", instance_, missed_++), entry.SerializeAsString()};
  co_return co_await write({*route.primary, route.record.id(), EntryKind::kMissed}, {&note, 1});
}

Task<Result<>> Journal::record_mismatch(const StoreRoute& route, const v1::WrittenKeys& keys) {
  std::vector<Note> notes;
  const auto add = [&](const std::string& name, const v1::WrittenKeys& part) {
    v1::JournalEntry one;
    *one.add_channels() = part;
    notes.push_back({fmt::format("{} {}", keys.channel(), name), one.SerializeAsString()});
  };

  v1::WrittenKeys row;
  row.set_channel(keys.channel());
  for (const std::int64_t id : keys.ids()) {
    row.clear_ids();
    row.add_ids(id);
    add(std::to_string(id), row);
  }

  // A note's key is text, and these records' keys are not.
  const auto add_by_hash = [&](const v1::WrittenKeys& part) {
    add(fmt::format("#{:x}", std::hash<std::string>{}(part.SerializeAsString())), part);
  };

  v1::WrittenKeys side;
  side.set_channel(keys.channel());
  for (const v1::WrittenKeys::SideKey& key : keys.side_keys()) {
    side.clear_side_keys();
    *side.add_side_keys() = key;
    add_by_hash(side);
  }

  v1::WrittenKeys rest = keys;
  rest.clear_ids();
  rest.clear_side_keys();
  if (notes.empty() || !rest.change_versions().empty() || !rest.nonces().empty()) {
    add_by_hash(rest);
  }
  co_return co_await write({*route.primary, route.record.id(), EntryKind::kMismatches}, notes);
}

Task<Result<>> Journal::process(Section section, Handler handle, std::stop_token stop) {
  const std::string note_namespace = namespace_of(section);

  for (std::string after; !stop.stop_requested();) {
    const auto notes =
        LEVEE_CO_TRY(co_await section.store.read_notes(note_namespace, after, kNotesAtOnce));

    std::vector<Note> erasures;
    std::vector<Task<Result<>>> tasks;
    tasks.reserve(notes.size());
    for (const Note& note : notes) {
      tasks.push_back(process_note(note, handle, erasures));
    }
    const Result<> processed = co_await run_bounded(std::move(tasks), kNotesProcessedAtOnce);

    if (!erasures.empty()) {
      LEVEE_CO_TRY(co_await write(section, erasures));
    }
    if (!processed || notes.size() < kNotesAtOnce) {
      co_return processed;
    }
    after = notes.back().key;
  }
  co_return fail(Code::kUnavailable, "the server is stopping");
}

Task<Result<std::vector<v1::JournalEntry>>> Journal::list(Section section) {
  const std::string note_namespace = namespace_of(section);
  const auto notes =
      LEVEE_CO_TRY(co_await section.store.read_notes(note_namespace, "", kMaxCounted));

  std::vector<v1::JournalEntry> entries;
  entries.reserve(notes.size());
  for (const Note& note : notes) {
    entries.push_back(LEVEE_CO_TRY(parse_note(note)));
  }
  co_return entries;
}

}  // namespace levee::migration
