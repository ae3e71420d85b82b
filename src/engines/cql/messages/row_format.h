#pragma once

#include <string_view>

#include "engines/cql/cells.h"
#include "messages/store.h"

// Encodes records as cells, in such a way that the database resolves two writes as MessageStore
// promises.
//
// Of two cells, ScyllaDB and Cassandra keep the one with the later timestamp, and on a tie the one
// with the greater bytes. A write's timestamp is the millisecond of its version, and each cell
// starts with that version. So the higher version wins even within a millisecond, and a message,
// being one cell, never mixes two versions. A marker also fills a second cell that no edit touches.
namespace levee::cql {

inline constexpr std::string_view kInsertRow = R"(
    INSERT INTO $keyspace.messages (channel_id, bucket, message_id, body, deletion)
    VALUES (?, ?, ?, ?, ?) USING TIMESTAMP ?)";

// Adds the cells message_id, body and deletion.
void write_row(Cells& cells, const messages::Row& row);

// Reads those three cells. A row that someone has emptied by hand counts as deleted.
messages::Row read_row(CellReader& cells);

// Reads the cells version, kind and message_id.
messages::ChangeRecord read_change(CellReader& cells);

// Reads the cells author_id, nonce and message_id.
messages::NonceRecord read_nonce(CellReader& cells);

}  // namespace levee::cql
