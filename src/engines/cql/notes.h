#pragma once

#include "engines/cql/session.h"
#include "messages/store.h"

// MessageStore's notes. A shelf is one partition.
namespace levee::cql {

Task<Result<>> write_notes(Session& session, std::string_view shelf,
                           std::span<const messages::Note> notes, Time stamp);

Task<Result<std::vector<messages::Note>>> list_notes(Session& session, std::string_view shelf,
                                                     std::string_view after, std::size_t limit);

}  // namespace levee::cql
