#include "stores/embedded_notes.h"

#include "engines/rocksdb/messages/message_store.h"

namespace levee::stores {

Result<std::unique_ptr<messages::MessageStore>> open_notes(Opener& opener,
                                                           const std::filesystem::path& folder) {
  return rocks::open_message_store(LEVEE_TRY(opener.open_folder(folder)));
}

}  // namespace levee::stores
