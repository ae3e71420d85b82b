#pragma once

#include <memory>

#include "messages/store.h"

namespace levee::rocks {

class Database;

// Message history in `database`. Blocks on a read, so not for a loop's thread.
Result<std::unique_ptr<messages::MessageStore>> open_message_store(
    std::shared_ptr<Database> database);

}  // namespace levee::rocks
