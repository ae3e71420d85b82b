#pragma once

#include <vector>

#include "client/in_process_client.h"
#include "levee/v1/messages.pb.h"

namespace levee::archive {

// These send one batch, and give a result for each of its messages. They fail if the store fails,
// but not if the store only refuses a message.
Result<std::vector<messages::ImportResult>> send_batch(client::Client& client,
                                                       const v1::ImportMessagesRequest& batch);
Result<std::vector<messages::ImportResult>> send_parts(client::Client& client,
                                                       std::vector<client::ChannelImports> parts);

}  // namespace levee::archive
