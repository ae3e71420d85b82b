#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "archive/tables/csv_reader.h"

namespace levee::archive {

// The position of a column, or nothing if the table has no such column.
using ColumnIndex = std::optional<std::size_t>;

// Maps the fields of a message to the columns of a table.
struct TableColumns {
  // Finds the columns in a header row. `mapping` gives the column's name for some fields, and the
  // others are found by their common names. Case, spaces and punctuation are ignored.
  static TableColumns find(const CsvCells& header,
                           const std::map<std::string, std::string>& mapping);

  // Fails if a `--map` names a field that doesn't exist.
  static Result<> check_fields(const std::map<std::string, std::string>& mapping);

  // The columns' names as one text, for an error message.
  std::string name_list() const;

  // The columns' names, in lower case and made unique. Empty columns at the end are left out.
  std::vector<std::string> names;

  ColumnIndex id;
  ColumnIndex channel;
  ColumnIndex author;
  ColumnIndex content;
  ColumnIndex timestamp;
  ColumnIndex time_of_day;  // Used when `timestamp` has only the date.
  ColumnIndex edited;
  ColumnIndex reply_to;
  ColumnIndex metadata;

  bool is_utc = false;  // The name of the time's column ends in "UTC".
  int found = 0;        // How many of the fields have a column.

  // Why the row can't be the header. The message names the flag that would help.
  std::optional<Error> error;
};

}  // namespace levee::archive
