#include "migration/copy/checkpoints.h"

#include <sqlite3.h>

namespace levee::migration {
namespace {

constexpr const char* kCheckpointSchema = R"(
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = NORMAL;
    CREATE TABLE IF NOT EXISTS job (
      name TEXT PRIMARY KEY, records INTEGER NOT NULL, estimated_records INTEGER NOT NULL);
    CREATE TABLE IF NOT EXISTS open_range (
      id INTEGER PRIMARY KEY, range_begin BLOB, range_end BLOB, share REAL NOT NULL, error BLOB);
)";

Failure sqlite_failure(sqlite3* database) {
  return fail(Code::kUnavailable, "can't use the checkpoints in {}: {}",
              sqlite3_db_filename(database, "main") ?: "their file", sqlite3_errmsg(database));
}

Result<> execute(sqlite3* database, const char* statements) {
  if (sqlite3_exec(database, statements, nullptr, nullptr, nullptr) != SQLITE_OK) {
    return sqlite_failure(database);
  }
  return {};
}

// A statement with its values, which must outlive it.
class Statement {
 public:
  template <class... Values>
  Statement(sqlite3* database, const char* text, const Values&... values) : database_(database) {
    sqlite3_prepare_v2(database, text, -1, &statement_, nullptr);
    [[maybe_unused]] int position = 0;
    (bind(++position, values), ...);
  }
  Statement(const Statement&) = delete;
  ~Statement() { sqlite3_finalize(statement_); }

  // Says whether there is a row.
  Result<bool> step() {
    const int status = statement_ != nullptr ? sqlite3_step(statement_) : SQLITE_ERROR;
    if (status != SQLITE_ROW && status != SQLITE_DONE) {
      return sqlite_failure(database_);
    }
    return status == SQLITE_ROW;
  }

  std::int64_t integer(int column) { return sqlite3_column_int64(statement_, column); }
  double real(int column) { return sqlite3_column_double(statement_, column); }

  std::optional<std::string> bytes(int column) {
    const auto* start = static_cast<const char*>(sqlite3_column_blob(statement_, column));
    const std::size_t size = sqlite3_column_bytes(statement_, column);
    return start != nullptr ? std::optional(std::string(start, size)) : std::nullopt;
  }

 private:
  void bind(int position, std::integral auto value) {
    sqlite3_bind_int64(statement_, position, value);
  }
  void bind(int position, double value) { sqlite3_bind_double(statement_, position, value); }
  void bind(int position, const std::string& value) {
    sqlite3_bind_blob(statement_, position, value.data(), static_cast<int>(value.size()),
                      SQLITE_STATIC);
  }
  void bind(int position, const std::optional<std::string>& value) {
    if (value) {
      bind(position, *value);
    }
  }

  sqlite3* database_;
  sqlite3_stmt* statement_ = nullptr;
};

}  // namespace

Checkpoints::Checkpoints(sqlite3* database, std::string scan_name)
    : database_(database, sqlite3_close), scan_name_(std::move(scan_name)) {}

Result<Checkpoints> Checkpoints::open(const std::filesystem::path& file, std::string scan_name) {
  sqlite3* database = nullptr;
  const int status = sqlite3_open(file.empty() ? ":memory:" : file.c_str(), &database);

  Checkpoints checkpoints(database, std::move(scan_name));
  if (status != SQLITE_OK) {
    return fail(Code::kUnavailable, "can't open {}: {}", file.string(), sqlite3_errstr(status));
  }
  LEVEE_TRY(execute(database, kCheckpointSchema));
  return checkpoints;
}

Result<std::optional<ScanState>> Checkpoints::load() {
  Statement scan(database_.get(), "SELECT records, estimated_records FROM job WHERE name = ?",
                 scan_name_);
  if (!LEVEE_TRY(scan.step())) {
    LEVEE_TRY(execute(database_.get(), "DELETE FROM job; DELETE FROM open_range"));
    return std::nullopt;
  }

  ScanState state;
  state.records = scan.integer(0);
  state.estimated_records = scan.integer(1);

  Statement ranges(database_.get(),
                   "SELECT id, range_begin, range_end, share, error FROM open_range");
  while (LEVEE_TRY(ranges.step())) {
    state.ranges[ranges.integer(0)] = {
        .rest = {ranges.bytes(1).value_or(""), ranges.bytes(2).value_or("")},
        .share = ranges.real(3),
        .error = ranges.bytes(4),
    };
  }
  return state;
}

Result<> Checkpoints::save(const Update& update) {
  LEVEE_TRY(execute(database_.get(), "BEGIN"));

  Result<> saved = write(update);
  if (saved) {
    saved = execute(database_.get(), "COMMIT");
  }
  if (!saved) {
    std::ignore = execute(database_.get(), "ROLLBACK");
  }
  return saved;
}

Result<> Checkpoints::write(const Update& update) {
  sqlite3* database = database_.get();

  for (const auto& [id, range] : update.ranges) {
    if (range) {
      LEVEE_TRY(Statement(database, "REPLACE INTO open_range VALUES (?, ?, ?, ?, ?)", id,
                          range->rest.begin, range->rest.end, range->share, range->error)
                    .step());
    } else {
      LEVEE_TRY(Statement(database, "DELETE FROM open_range WHERE id = ?", id).step());
    }
  }

  LEVEE_TRY(Statement(database,
                      "INSERT INTO job VALUES (?, ?, ?) "
                      "ON CONFLICT DO UPDATE SET records = records + excluded.records",
                      scan_name_, update.records, update.estimated_records)
                .step());
  return {};
}

}  // namespace levee::migration
