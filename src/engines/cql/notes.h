#pragma once

#include "engines/cql/session.h"
#include "messages/store.h"

// MessageStore's notes. Each namespace is one partition, whose key is the column `shelf`.
namespace levee::cql {

Task<Result<>> write_notes(Session& session, std::string_view note_namespace,
                           std::span<const messages::Note> notes, Time stamp);

Task<Result<std::vector<messages::Note>>> list_notes(Session& session,
                                                     std::string_view note_namespace,
                                                     std::string_view after, std::size_t limit);

}  // namespace levee::cql
