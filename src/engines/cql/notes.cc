#include "engines/cql/notes.h"

#include "engines/cql/batches.h"

namespace levee::cql {

Task<Result<>> write_notes(Session& session, std::string_view note_namespace,
                           std::span<const messages::Note> notes, Time stamp) {
  const std::int64_t timestamp = stamp.time_since_epoch().count();

  Batches kept;
  Batches erased;
  for (const messages::Note& note : notes) {
    if (note.bytes.empty()) {
      erased.next().bigint(timestamp).text(note_namespace).text(note.key);
    } else {
      kept.next().text(note_namespace).text(note.key).text(note.bytes).bigint(timestamp);
    }
  }

  for (Cells& batch : kept.take()) {
    LEVEE_CO_TRY(co_await session.write(
        "INSERT INTO $keyspace.notes (shelf, name, bytes) VALUES (?, ?, ?) USING TIMESTAMP ?",
        std::move(batch)));
  }
  for (Cells& batch : erased.take()) {
    LEVEE_CO_TRY(co_await session.write(
        "DELETE FROM $keyspace.notes USING TIMESTAMP ? WHERE shelf = ? AND name = ?",
        std::move(batch)));
  }
  co_return Result<>();
}

Task<Result<std::vector<messages::Note>>> list_notes(Session& session,
                                                     std::string_view note_namespace,
                                                     std::string_view after, std::size_t limit) {
  const Rows rows = LEVEE_CO_TRY(co_await session.read(
      "SELECT name, bytes FROM $keyspace.notes WHERE shelf = ? AND name > ? LIMIT ?",
      Cells().text(note_namespace).text(after).limit(limit)));

  std::vector<messages::Note> notes;
  for (CellReader cells = rows.reader(); !cells.at_end();) {
    notes.push_back(
        {std::string(cells.text().value_or("")), std::string(cells.text().value_or(""))});
  }
  co_return notes;
}

}  // namespace levee::cql
