#pragma once

#include <filesystem>
#include <memory>

#include "base/loop.h"
#include "stores/opener.h"

// Blocking access to the notes of an embedded store: the small records that it keeps beside its
// messages.
namespace levee::stores {

// Opens the message store in `folder`. Unlike `Opener::open_messages`, this doesn't count it among
// the stores that the node serves.
Result<std::unique_ptr<messages::MessageStore>> open_notes(Opener& opener,
                                                           const std::filesystem::path& folder);

// Runs the task on a temporary loop, and waits for its result.
template <class T>
T run_blocking(Task<T> task) {
  Loops loops(1);
  return block_on(loops.at(0), std::move(task));
}

}  // namespace levee::stores
