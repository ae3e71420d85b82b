#include "maintenance/erasure_ledger.h"

#include <set>

#include <spdlog/spdlog.h>

#include "base/text.h"
#include "maintenance/recorded_erasures.h"
#include "stores/data_folder.h"
#include "stores/embedded_notes.h"
#include "wire/schema.h"

namespace levee::maintenance {
namespace {

using messages::Note;

constexpr std::string_view kErasuresNamespace = "erasures";
constexpr std::string_view kPendingNamespace = "pending-erasures";
constexpr std::string_view kDirectoriesNamespace = "backup-directories";

// The values of a directory's note.
constexpr std::string_view kOwnDirectory = "own";
constexpr std::string_view kInheritedDirectory = "inherited";

Result<std::vector<Note>> read_ledger(stores::Opener& opener, std::string_view note_namespace) {
  const auto store = LEVEE_TRY(stores::open_notes(opener, opener.settings().data));
  return stores::run_blocking(store->read_notes(note_namespace, "", SIZE_MAX));
}

Result<> write_ledger(stores::Opener& opener, std::string_view note_namespace,
                      const std::vector<Note>& notes) {
  if (notes.empty()) {
    return {};
  }
  const auto store = LEVEE_TRY(stores::open_notes(opener, opener.settings().data));
  return stores::run_blocking(store->write_notes(note_namespace, notes, Time()));
}

// The keys sort as the IDs do.
Note note_of(const v1::RecordedErasure& recorded) {
  return {fmt::format("{:019}", recorded.erasure().id()), recorded.SerializeAsString()};
}

Result<std::vector<v1::RecordedErasure>> erasures_in(stores::Opener& opener,
                                                     std::string_view note_namespace) {
  std::vector<v1::RecordedErasure> erasures;
  for (const Note& note : LEVEE_TRY(read_ledger(opener, note_namespace))) {
    if (!erasures.emplace_back().ParseFromString(note.bytes)) {
      return fail(Code::kFailedPrecondition, "the data folder's note of erasure {} is damaged",
                  printable(note.key));
    }
  }
  return erasures;
}

// A store whose disk is full must still be backed up, so a failed write only gets a warning.
Result<> remember_directory(stores::Opener& opener, const std::filesystem::path& directory) {
  const Note note{LEVEE_TRY(stores::full_path(directory)), std::string(kOwnDirectory)};
  if (std::ranges::count(LEVEE_TRY(read_ledger(opener, kDirectoriesNamespace)), note) > 0) {
    return {};
  }

  if (const Result<> written = write_ledger(opener, kDirectoriesNamespace, {note}); !written) {
    spdlog::warn("{} will learn of erasures only at its next backup: {}", printable(note.key),
                 written.error().message);
  }
  return {};
}

}  // namespace

Result<std::vector<v1::RecordedErasure>> pending_erasures(stores::Opener& opener) {
  return erasures_in(opener, kPendingNamespace);
}

Result<> clear_pending_erasures(stores::Opener& opener) {
  std::vector<Note> notes = LEVEE_TRY(read_ledger(opener, kPendingNamespace));
  for (Note& note : notes) {
    note.bytes.clear();
  }
  return write_ledger(opener, kPendingNamespace, notes);
}

// This writes the erasure and then reads the directories, and `share_ledger` does the reverse. So
// if they run at once, at least one of them copies the erasure to the new directory.
Result<BackupDirectories> record_erasure(stores::Opener& opener, Time now,
                                         const v1::ScrubFilesRequest& request) {
  v1::RecordedErasure recorded;
  *recorded.mutable_erasure() = request.erasure();
  recorded.mutable_erasure()->clear_user();
  recorded.set_cutoff(request.cutoff());
  wire::set_time(*recorded.mutable_recorded(), now);
  LEVEE_TRY(write_ledger(opener, kErasuresNamespace, {note_of(recorded)}));

  const Result<> inherited =
      fail(Code::kFailedPrecondition, "this store was restored, and hasn't been backed up there");

  BackupDirectories directories;
  for (const auto& [path, kind] : LEVEE_TRY(read_ledger(opener, kDirectoriesNamespace))) {
    directories[path] = kind == kOwnDirectory ? write_recorded_erasure(path, recorded) : inherited;
  }
  return directories;
}

Result<> share_ledger(stores::Opener& opener, const std::filesystem::path& directory) {
  if (!opener.is_read_only()) {
    LEVEE_TRY(remember_directory(opener, directory));
  }

  for (const v1::RecordedErasure& recorded : LEVEE_TRY(erasures_in(opener, kErasuresNamespace))) {
    if (!has_recorded_erasure(directory, recorded.erasure().id())) {
      LEVEE_TRY(write_recorded_erasure(directory, recorded));
    }
  }
  return {};
}

Result<std::size_t> inherit_ledger(stores::Opener& opener, const std::filesystem::path& directory,
                                   Time taken) {
  std::vector<Note> directories = LEVEE_TRY(read_ledger(opener, kDirectoriesNamespace));
  directories.push_back({.key = LEVEE_TRY(stores::full_path(directory))});
  for (Note& note : directories) {
    note.bytes = kInheritedDirectory;
  }
  LEVEE_TRY(write_ledger(opener, kDirectoriesNamespace, directories));

  std::set<std::int64_t> applied;
  for (const v1::RecordedErasure& recorded : LEVEE_TRY(erasures_in(opener, kErasuresNamespace))) {
    applied.insert(recorded.erasure().id());
  }

  // An earlier erasure that the folder lacks was another store's, which used the directory before.
  std::vector<Note> pending;
  for (const v1::RecordedErasure& each : LEVEE_TRY(read_recorded_erasures(directory))) {
    const Time recorded = LEVEE_TRY(wire::to_time("an erasure's time", each.recorded()));
    if (recorded >= taken && !applied.contains(each.erasure().id())) {
      pending.push_back(note_of(each));
    }
  }
  LEVEE_TRY(write_ledger(opener, kPendingNamespace, pending));
  return LEVEE_TRY(pending_erasures(opener)).size();
}

}  // namespace levee::maintenance
