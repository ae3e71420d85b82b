#pragma once

#include <string>
#include <vector>

#include "client/client.h"
#include "messages/import/import.h"

namespace levee::client {

struct ChannelImports {
  std::string channel;
  std::vector<messages::Import> imports;
};

// A client of a store in this process. It also takes imports in the service's own types, which
// saves converting each to protobuf and back.
class InProcessClient : public Client {
 public:
  // As ImportMessages, for messages that have been checked. Each part must be of another channel.
  // There is a result for each import, in order.
  virtual Result<std::vector<messages::ImportResult>> import(std::vector<ChannelImports> parts) = 0;
};

}  // namespace levee::client
