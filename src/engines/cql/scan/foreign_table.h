#pragma once

#include <map>
#include <memory>
#include <string>

#include "base/metrics.h"
#include "engines/cql/options.h"
#include "messages/scan.h"

namespace levee::cql {

// Opens a table whose primary key is ((channel, bucket), id) or (channel, id), with a bigint ID.
//
// `mapping` gives the column of a message's field; the others are found by their usual names.
// Columns that are left over go into `metadata`.
Task<Result<std::unique_ptr<messages::ForeignTable>>> open_foreign_table(
    Url url, Access access, std::string table, std::map<std::string, std::string> mapping,
    Metrics& metrics);

}  // namespace levee::cql
