#include "engines/cql/scan/foreign_table.h"

#include <set>

#include <absl/strings/str_replace.h>
#include <boost/json/serialize.hpp>

#include "base/text.h"
#include "engines/cql/scan/token_ranges.h"

namespace levee::cql {

using messages::ScanRange;

namespace {

using ColumnMapping = std::map<std::string, std::string>;

const std::map<std::string, std::vector<std::string>>& usual_columns() {
  static const std::map<std::string, std::vector<std::string>> by_field = {
      {"author_id", {"author_id", "author", "user_id", "sender_id", "sender"}},
      {"content", {"content", "body", "text", "message"}},
      {"edited_timestamp", {"edited_timestamp", "edited_at"}},
      {"reply_to", {"reply_to", "reply_to_id"}},
  };
  return by_field;
}

struct TableSchema {
  bool has(const std::string& column) const { return std::ranges::count(others, column) > 0; }

  std::map<int, std::string> partition_key;  // By position.
  std::vector<std::string> clustering;
  std::string clustering_type;
  std::vector<std::string> others;
  std::set<std::string> timestamps;  // Those of `others` whose type is timestamp.
};

std::string identifier(const std::string& name) {
  return fmt::format("\"{}\"", absl::StrReplaceAll(name, {{"\"", "\"\""}}));
}

Task<Result<TableSchema>> read_table_schema(Session& session, const std::string& keyspace,
                                            const std::string& table) {
  const Rows rows = LEVEE_CO_TRY(
      co_await session.read("SELECT column_name, kind, position, type FROM system_schema.columns "
                            "WHERE keyspace_name = ? AND table_name = ?",
                            Cells().text(keyspace).text(table)));

  TableSchema schema;
  for (CellReader cells = rows.reader(); !cells.at_end();) {
    const std::string name(cells.text().value_or(""));
    const std::string_view kind = cells.text().value_or("");
    const int position = cells.integer().value_or(0);
    const std::string_view type = cells.text().value_or("");

    if (kind == "partition_key") {
      schema.partition_key[position] = name;
    } else if (kind == "clustering") {
      schema.clustering.push_back(name);
      schema.clustering_type = type;
    } else {
      schema.others.push_back(name);
      if (type == "timestamp") {
        schema.timestamps.insert(name);
      }
    }
  }

  if (schema.partition_key.empty()) {
    co_return fail(Code::kNotFound, "keyspace {} has no table {}", keyspace, quote(table));
  }
  if (schema.partition_key.size() > 2 || schema.clustering.size() != 1 ||
      schema.clustering_type != "bigint") {
    co_return invalid(
        "the primary key of {} must be ((channel, bucket), id) or (channel, id), "
        "where the id is a bigint",
        quote(table));
  }
  co_return schema;
}

// Completes the mapping, with a column for every field that has one.
Result<ColumnMapping> map_fields(const TableSchema& schema, ColumnMapping mapping) {
  for (const auto& [field, column] : mapping) {
    const bool in_partition_key = std::ranges::any_of(
        schema.partition_key, [&](const auto& part) { return part.second == column; });

    if (field != "channel_id" && field != "id" && !usual_columns().contains(field)) {
      return invalid(
          "--map: {} is none of channel_id, id, author_id, content, edited_timestamp "
          "and reply_to",
          quote(field));
    }
    if (!schema.has(column) && !in_partition_key && column != schema.clustering.front()) {
      return invalid("--map: the table has no column {}", quote(column));
    }
  }

  mapping.try_emplace("channel_id", schema.partition_key.begin()->second);
  mapping.try_emplace("id", schema.clustering.front());
  for (const auto& [field, names] : usual_columns()) {
    const auto found = std::ranges::find_if(names, [&](auto& name) { return schema.has(name); });
    if (found != names.end()) {
      mapping.try_emplace(field, *found);
    }
  }

  for (const char* field : {"author_id", "content"}) {
    if (!mapping.contains(field)) {
      return invalid("no column is known to hold {0}: give --map {0}=COLUMN, with one of {1}",
                     field, printable(fmt::format("{}", fmt::join(schema.others, ", "))));
    }
  }
  return mapping;
}

// RFC 3339 has four digits for the year. A time beyond them is clamped, and the import refuses it.
std::string timestamp_as_json(std::optional<std::int64_t> unix_ms) {
  using namespace std::chrono_literals;
  constexpr std::int64_t kEarliestMs = to_unix_ms(std::chrono::sys_days(0y / 1 / 1));
  constexpr std::int64_t kLatestMs = to_unix_ms(std::chrono::sys_days(9999y / 12 / 31));

  if (!unix_ms) {
    return "null";
  }
  const Time time = from_unix_ms(std::clamp(*unix_ms, kEarliestMs, kLatestMs));
  return fmt::format(R"("{}")", format_time(time));
}

// The database writes each value as JSON, whatever its type. Only the time of an edit is read as it
// is stored, because ScyllaDB before 5.4 writes a timestamp without its zone.
class CqlForeignTable final : public messages::ForeignTable {
 public:
  CqlForeignTable(std::unique_ptr<Session> session, const std::string& table,
                  const TableSchema& schema, ColumnMapping fields)
      : session_(std::move(session)),
        fields_(std::move(fields)),
        metadata_columns_(unmapped_columns(schema)),
        timestamps_(schema.timestamps),
        ranges_({describe_table(table, schema)}) {}

  Task<Result<std::vector<ScanRange>>> split(std::size_t wanted) override {
    co_return ranges_.split(wanted);
  }

  std::vector<ScanRange> subdivide(const ScanRange& range) const override {
    return ranges_.subdivide(range);
  }
  std::string describe(const ScanRange& range) const override { return ranges_.describe(range); }

  Task<Result<Page>> read(const ScanRange& range, std::size_t limit) override {
    const TokenRanges::Page read = LEVEE_CO_TRY(co_await ranges_.read(*session_, range, limit));

    Page page{.rest = read.rest};
    for (CellReader cells = read.rows.reader(); !cells.at_end();) {
      page.rows.push_back(next_row(cells));
    }
    co_return page;
  }

  Task<Result<>> ping() override {
    LEVEE_CO_TRY(co_await session_->read("SELECT key FROM system.local WHERE key = 'local'", {}));
    co_return Result<>();
  }

 private:
  std::vector<std::string> unmapped_columns(const TableSchema& schema) const {
    std::vector<std::string> columns = schema.others;
    for (const auto& [field, column] : fields_) {
      std::erase(columns, column);
    }
    return columns;
  }

  bool is_read_as_stored(const std::string& field, const std::string& column) const {
    return field == "edited_timestamp" && timestamps_.contains(column);
  }

  TokenTable describe_table(const std::string& name, const TableSchema& schema) const {
    TokenTable table{.name = identifier(name),
                     .slice_column = identifier(schema.clustering.front())};
    for (const auto& [position, column] : schema.partition_key) {
      table.partition_key += (position == 0 ? "" : ", ") + identifier(column);
    }
    for (const auto& [field, column] : fields_) {
      table.columns.push_back(is_read_as_stored(field, column)
                                  ? identifier(column)
                                  : fmt::format("toJson({})", identifier(column)));
    }
    for (const std::string& column : metadata_columns_) {
      table.columns.push_back(fmt::format("toJson({})", identifier(column)));
    }
    return table;
  }

  Row next_row(CellReader& cells) const {
    cells.bigint();  // The token.

    std::vector<std::string> members;
    std::vector<std::string> key;
    for (const auto& [field, column] : fields_) {
      if (is_read_as_stored(field, column)) {
        members.push_back(fmt::format(R"("{}":{})", field, timestamp_as_json(cells.bigint())));
        continue;
      }

      const std::string_view value = cells.text().value_or("null");
      const bool is_blank = field == "content" && value == "null";
      members.push_back(fmt::format(R"("{}":{})", field, is_blank ? R"("")" : value));
      if (field == "channel_id" || field == "id") {
        key.push_back(fmt::format("{} {}", column, value));
      }
    }

    std::vector<std::string> metadata;
    for (const std::string& column : metadata_columns_) {
      if (const std::string_view value = cells.text().value_or("null"); value != "null") {
        const std::string name = boost::json::serialize(boost::json::string_view(column));
        metadata.push_back(fmt::format("{}:{}", name, value));
      }
    }
    if (!metadata.empty()) {
      members.push_back(fmt::format(R"("metadata":{{{}}})", fmt::join(metadata, ",")));
    }

    return {fmt::format("{}", fmt::join(key, ", ")),
            fmt::format("{{{}}}", fmt::join(members, ","))};
  }

  const std::unique_ptr<Session> session_;
  const ColumnMapping fields_;
  const std::vector<std::string> metadata_columns_;
  const std::set<std::string> timestamps_;
  const TokenRanges ranges_;
};

}  // namespace

Task<Result<std::unique_ptr<messages::ForeignTable>>> open_foreign_table(
    Url url, ConnectOptions connect_options, std::string table, ColumnMapping mapping,
    Metrics& metrics) {
  std::unique_ptr<Session> session = LEVEE_CO_TRY(Session::create(url, connect_options, metrics));
  LEVEE_CO_TRY(co_await session->connect());

  const TableSchema schema =
      LEVEE_CO_TRY(co_await read_table_schema(*session, url.keyspace, table));
  ColumnMapping fields = LEVEE_CO_TRY(map_fields(schema, std::move(mapping)));
  co_return std::make_unique<CqlForeignTable>(std::move(session), table, schema, std::move(fields));
}

}  // namespace levee::cql
