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
// `mapping` names the column of a message's field. Fields that it leaves out are found by their
// usual column names. The remaining columns go into `metadata`.
Task<Result<std::unique_ptr<messages::ForeignTable>>> open_foreign_table(
    Url url, ConnectOptions connect_options, std::string table,
    std::map<std::string, std::string> mapping, Metrics& metrics);

}  // namespace levee::cql
