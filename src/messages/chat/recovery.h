#pragma once

#include <string>

#include "messages/fenced_writer.h"
#include "messages/sequence.h"

namespace levee::messages {

// Completes the channel's half-made write, and returns whether there was one. Afterwards no earlier
// owner's redo record can appear any more, and the versions' floor is above all that one held. See
// messages/redo.h.
//
// Call it in the channel's turn. Every failure is kUnavailable.
Task<Result<bool>> complete_half_made_write(LiveStore& store, FencedWriter& writer,
                                            WritePermitPtr permit, const std::string& channel,
                                            VersionSource& versions);

}  // namespace levee::messages
