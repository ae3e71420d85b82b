#pragma once

#include <string>

#include "base/result.h"
#include "levee/v1/store_notes.pb.h"

namespace levee::maintenance {

// Reads all of a stopped store and of the node's other folders, and changes nothing. Damage goes
// into the report. An error means that there is no store to check, or that it is in use.
Result<v1::CheckReport> check_stopped_store(const std::string& data);

}  // namespace levee::maintenance
