#pragma once

#include <string>

#include "messages/import/import.h"

namespace levee::archive {

// A message that has passed `wire::to_import`.
struct CheckedMessage {
  messages::MessageId id() const { return import.message.id; }

  std::string channel;
  messages::Import import;
};

}  // namespace levee::archive
