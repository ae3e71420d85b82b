#pragma once

#include <string>

#include "archive/formats/columns.h"
#include "archive/formats/fields.h"
#include "archive/formats/reader.h"
#include "archive/formats/times.h"

namespace levee::archive {

// Makes messages of the rows of one table.
class RowReader {
 public:
  // Fails if the table lacks something that no flag supplies.
  static Result<RowReader> open(const Columns& columns, const Source& source);

  // Whether the row's date can't be read until another shows if the day or the month comes first.
  bool must_wait(const Cells& cells);

  Result<Record> to_record(const Cells& cells);

 private:
  RowReader(const Columns& columns, std::string channel, const Source& source);

  std::string time_in(const Cells& cells) const;
  Fields rest_of(const Cells& cells, std::initializer_list<Columns::Index> taken) const;

  const Columns& columns_;
  const Source& source_;
  std::string channel_;  // For a row that has none.
  TimeReader times_;
};

}  // namespace levee::archive
