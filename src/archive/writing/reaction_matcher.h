#pragma once

#include <string>

#include "archive/records/chat_item.h"
#include "client/client.h"

namespace levee::archive {

// What is left to import of `exported`, given the reactions that its message already has.
//
// If the export and the store both name all their users, that is the users whom the store lacks.
// Otherwise a user whom one side names may be one whom the other only counts, so the result raises
// the stored count to the export's, and no further.
Result<Reactions> without_counted(client::Client& client, const std::string& channel,
                                  const Reactions& exported);

}  // namespace levee::archive
