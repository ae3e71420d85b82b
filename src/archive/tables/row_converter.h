#pragma once

#include <string>

#include "archive/json/json_object.h"
#include "archive/records/source_file.h"
#include "archive/tables/table_columns.h"
#include "archive/times/time_reader.h"

namespace levee::archive {

// Converts the rows of one table to messages.
class RowConverter {
 public:
  // Fails if the table lacks something that no flag supplies.
  static Result<RowConverter> open(const TableColumns& columns, const SourceFile& source);

  // Whether the row's date can't be read until another row shows if the day or the month comes
  // first.
  bool has_ambiguous_date(const CsvCells& cells);

  Result<ImportRecord> to_record(const CsvCells& cells);

 private:
  RowConverter(const TableColumns& columns, std::string channel, const SourceFile& source);

  std::string time_in(const CsvCells& cells) const;
  JsonObject metadata_of(const CsvCells& cells, std::initializer_list<ColumnIndex> taken) const;

  const TableColumns& columns_;
  const SourceFile& source_;
  std::string channel_;  // For a row that has none.
  TimeReader times_;
};

}  // namespace levee::archive
