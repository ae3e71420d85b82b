#pragma once

#include <filesystem>
#include <memory>
#include <optional>

#include "base/metrics.h"
#include "engines/fdb/url.h"
#include "kv/kv.h"

namespace levee::fdb {

// The queue's Kv in a FoundationDB cluster, which any number of processes may share.
//
// Opening blocks until the cluster has answered or the URL's timeout has passed. The Kv survives
// restarts of the cluster: while it is down, calls time out and watches keep waiting.
//
// FoundationDB counts the URL's prefix towards the limit on a key, and the keys that were read
// towards the limit on a transaction. Keys that start with the byte 255 are the engine's own.
//
// A cluster file that the client couldn't rewrite is copied to `fallback_folder`, if one is given.
Result<std::unique_ptr<kv::Kv>> open_kv(
    const Url& url, Metrics& metrics,
    const std::optional<std::filesystem::path>& fallback_folder = {});

}  // namespace levee::fdb
