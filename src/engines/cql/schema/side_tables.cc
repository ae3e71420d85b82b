#include "engines/cql/schema/side_tables.h"

#include <algorithm>
#include <array>
#include <set>

#include "base/run_bounded.h"
#include "engines/cql/side_format.h"
#include "messages/spaces.h"

namespace levee::cql {
namespace {

constexpr std::size_t kChannelsPerIndexPage = 5000;
constexpr std::size_t kIndexWritesAtOnce = 32;

struct NewColumn {
  std::string_view name;
  std::string_view select_names;  // Of the columns that exist, given the keyspace's name.
  std::string_view add;
};

constexpr std::array<NewColumn, 2> kNewColumns = {{
    {"mentions",
     "SELECT field_names FROM system_schema.types "
     "WHERE keyspace_name = ? AND type_name = 'message_body'",
     "ALTER TYPE $keyspace.message_body ADD mentions frozen<list<text>>"},
    {"has_summaries",
     "SELECT column_name FROM system_schema.columns "
     "WHERE keyspace_name = ? AND table_name = 'channels'",
     "ALTER TABLE $keyspace.channels ADD has_summaries boolean STATIC"},
}};

Task<Result<bool>> has_column(Session& session, const Url& url, const NewColumn& column) {
  const Rows names =
      LEVEE_CO_TRY(co_await session.read(column.select_names, Cells().text(url.keyspace)));
  co_return names.cells.contains(Cells().text(column.name).bytes());
}

// ScyllaDB has no IF NOT EXISTS for this, and another process may add the column first.
Task<Result<>> add_column(Session& session, const Url& url, const NewColumn& column) {
  if (LEVEE_CO_TRY(co_await has_column(session, url, column))) {
    co_return Result<>();
  }

  const Result<> added = co_await session.change_schema(column.add);
  if (added || !LEVEE_CO_TRY(co_await has_column(session, url, column))) {
    co_return added;
  }
  co_return Result<>();
}

// The step runs again after any failure, so its outcome is never unknown.
Task<Result<>> write_batches(Session& session, SideBatches& batches) {
  std::vector<Task<Result<>>> writes;
  for (BoundStatement& statement : batches.take()) {
    writes.push_back(session.write(statement.text, std::move(statement.values)));
  }

  Result<> written = co_await run_bounded(std::move(writes), kIndexWritesAtOnce);
  if (!written) {
    written.error().code = Code::kUnavailable;
  }
  co_return written;
}

Task<Result<>> fill_account_index(Session& session) {
  std::string paging_state;
  do {
    const Rows page = LEVEE_CO_TRY(
        co_await session.read_page("SELECT DISTINCT channel_id FROM $keyspace.channels", Cells(),
                                   kChannelsPerIndexPage, paging_state));

    SideBatches batches;
    for (CellReader cells = page.reader(); !cells.at_end();) {
      batches.add_to_account_index(cells.text().value_or(""));
    }
    LEVEE_CO_TRY(co_await write_batches(session, batches));
    paging_state = page.paging_state;
  } while (!paging_state.empty());
  co_return Result<>();
}

}  // namespace

Task<Result<>> check_side_tables_are_levees(Session& session, const Url& url) {
  static constexpr std::array<std::string_view, 2> kTables = {"side", "transient_side"};
  static constexpr std::array<std::string_view, 5> kColumns = {"key", "part", "scope", "space",
                                                               "value"};

  for (const std::string_view table : kTables) {
    const Rows rows = LEVEE_CO_TRY(co_await session.read(
        "SELECT column_name FROM system_schema.columns WHERE keyspace_name = ? AND table_name = ?",
        Cells().text(url.keyspace).text(table)));

    std::set<std::string> columns;
    for (CellReader reader = rows.reader(); !reader.at_end();) {
      columns.emplace(reader.text().value_or(""));
    }
    if (!columns.empty() && !std::ranges::equal(columns, kColumns)) {
      co_return fail(Code::kFailedPrecondition,
                     "keyspace {} has a table {} that Levee didn't create, and Levee needs that "
                     "name: move the table to another keyspace",
                     url.keyspace, table);
    }
  }
  co_return Result<>();
}

Task<Result<>> add_side_columns(Session& session, const Url& url) {
  for (const NewColumn& column : kNewColumns) {
    LEVEE_CO_TRY(co_await add_column(session, url, column));
  }
  co_return Result<>();
}

Task<Result<>> add_side_tables(Session& session, const Url& url) {
  LEVEE_CO_TRY(co_await add_side_columns(session, url));
  LEVEE_CO_TRY(co_await session.change_schema(kCreateSide));
  LEVEE_CO_TRY(co_await session.change_schema(kCreateTransientSide));
  LEVEE_CO_TRY(co_await fill_account_index(session));

  // The message service finds this record, and lists the replies while the node serves.
  SideBatches batches;
  batches.add(messages::uncounted_replies_record());
  co_return co_await write_batches(session, batches);
}

}  // namespace levee::cql
