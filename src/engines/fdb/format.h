#pragma once

#include <string_view>

#include "base/metrics.h"
#include "base/result.h"
#include "engines/fdb/client.h"
#include "engines/fdb/url.h"

namespace levee::fdb {

// A Kv's keys follow the URL's prefix, which holds no slash, and then this.
inline constexpr std::string_view kKvKeys = "/q/";

// Marks an empty prefix with today's format, upgrades an older one, and refuses a newer one. The
// steps and the mark are one transaction. Blocks.
//
// The queue's records have a format and steps of their own, which are the same on every engine.
Result<> upgrade_format(const Database& database, const Url& url, Metrics& metrics);

}  // namespace levee::fdb
