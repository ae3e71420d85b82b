#pragma once

#include <memory>

#include "messages/store.h"

namespace levee::rocks {

class Database;

// Opens the message history in `database`. It blocks on a read, so don't call it on a loop's
// thread.
Result<std::unique_ptr<messages::MessageStore>> open_message_store(
    std::shared_ptr<Database> database);

}  // namespace levee::rocks
