#pragma once

#include <string>
#include <vector>

#include "base/flag.h"
#include "client/client.h"
#include "levee/v1/jobs.pb.h"

namespace levee::cli {

// The flags of `levee jobs --cancel` without an ID.
struct BulkCancel {
  Flags flags();

  // Refuses these flags unless the command cancels in bulk. If it does, it must select its jobs in
  // exactly one way: with `--all`, or with IDs and filters.
  Result<> check(bool cancels_in_bulk, bool has_filter) const;

  // Cancels the jobs and prints their number. `request` has the account, the filters, the limit and
  // `dry_run`. Without that, `--yes` or IDs, it first asks on the terminal, and spares the jobs
  // that come meanwhile.
  Result<> run(client::Client& client, v1::CancelJobsRequest request, bool prints_json) const;

  std::vector<std::string> ids;
  bool all = false;
  bool yes = false;
};

}  // namespace levee::cli
