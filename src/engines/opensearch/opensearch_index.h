#pragma once

#include <memory>
#include <stop_token>
#include <string>

#include "base/result.h"
#include "search/index.h"

namespace levee::opensearch {

struct Options {
  // http[s]://[user:password@]host[:port][/index]. The index is "levee" unless it is named.
  std::string url;

  // The authorities to trust, in PEM. Empty for the system's.
  std::string ca_file;

  // Makes every call fail within a second, so that a stalled server can't delay a shutdown.
  std::stop_token shutdown;
};

// An index in OpenSearch, which the nodes of a ring may share. Checks the options, and makes no
// request. No error holds the password.
Result<std::unique_ptr<search::Index>> make_index(Options options);

}  // namespace levee::opensearch
