#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "engines/rocksdb/tables.h"
#include "messages/store.h"

// The encoding of message history, as docs/storage-format.md specifies it. Every key of a channel
// starts with `channel_key`. A value that is only an ID is written with `messages::encode_id`.
// A decoder returns nothing for bytes that no encoder wrote.
namespace levee::rocks {

inline constexpr std::string_view kHighWaterKey = "messages.high_water";
inline constexpr std::string_view kNotesPrefix = "messages.notes.";

std::string channel_key(std::string_view channel);
std::string row_key(std::string_view channel, messages::MessageId id);
std::string change_key(std::string_view channel, messages::Version version);
std::string nonce_key(std::string_view channel, const messages::Nonce& nonce);
std::string note_key(std::string_view note_namespace, std::string_view key);

// Of two encodings of one ID, the one that should win is the greater, byte by byte.
std::string encode_row(const messages::Row& row);
std::string encode_change(const messages::ChangeRecord& change);

std::optional<messages::Row> decode_row(std::string_view key, std::string_view value);
std::optional<messages::ChangeRecord> decode_change(std::string_view key, std::string_view value);
std::optional<messages::NonceRecord> decode_nonce(std::string_view key, std::string_view value);

// The status for a record that failed to decode.
rocksdb::Status corruption_at(const rocksdb::Slice& key);

}  // namespace levee::rocks
