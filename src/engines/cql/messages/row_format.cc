#include "engines/cql/messages/row_format.h"

#include "base/time.h"

namespace levee::cql {

using messages::Fingerprint;
using messages::Message;
using messages::Row;

namespace {

std::int64_t fingerprint_as_bigint(Fingerprint fingerprint) {
  return static_cast<std::int64_t>(fingerprint);
}

Fingerprint bigint_as_fingerprint(std::int64_t value) {
  return static_cast<Fingerprint>(value);
}

// The fields of the type message_body. Those left off the end are null.
Cells encode_body(const Row& row) {
  const Message& message = row.message;

  Cells fields;
  fields.id(message.version).bigint_if(row.origin.transform(fingerprint_as_bigint));
  if (!row.deleted) {
    fields.text(message.author_id).text(message.content).text(message.metadata);
    fields.bigint_if(message.reply_to.transform(messages::number));
    fields.bigint_if(message.edited_at.transform(to_unix_ms));
  }

  if (!row.deleted && !message.mentions.empty()) {
    Cells users;
    for (const std::string& user : message.mentions) {
      users.text(user);
    }
    fields.list(message.mentions.size(), users);
  }
  return fields;
}

Row decode_body(messages::MessageId id, CellReader fields) {
  Row row;
  row.message.id = id;
  row.message.version = fields.id().value_or(id);
  row.origin = fields.bigint().transform(bigint_as_fingerprint);
  row.message.author_id = fields.text().value_or("");
  row.message.content = fields.text().value_or("");
  row.message.metadata = fields.text().value_or("");
  row.message.reply_to = fields.id();
  row.message.edited_at = fields.bigint().and_then(try_from_unix_ms);
  for (CellReader users = fields.list(); !users.at_end();) {
    row.message.mentions.emplace_back(users.text().value_or(""));
  }
  return row;
}

}  // namespace

// A marker overwrites the body, which erases the text. A null would do that too, but it leaves a
// tombstone, and Cassandra aborts a read that meets 100,000 of those.
void write_row(Cells& cells, const Row& row) {
  const Cells body = encode_body(row);
  cells.id(row.message.id).tuple(body);
  if (row.deleted) {
    cells.tuple(body);
  } else {
    cells.absent();
  }
}

Row read_row(CellReader& cells) {
  const messages::MessageId id = cells.id().value_or(messages::kBeforeAll);
  const std::optional<CellReader> body = cells.tuple();
  const std::optional<CellReader> deletion = cells.tuple();

  Row row = decode_body(id, deletion.value_or(body.value_or(CellReader(""))));
  row.deleted = deletion || !body;
  return row;
}

messages::ChangeRecord read_change(CellReader& cells) {
  return {
      .version = cells.id().value_or(messages::kBeforeAll),
      .kind = static_cast<messages::ChangeRecord::Kind>(cells.integer().value_or(1)),
      .id = cells.id().value_or(messages::kBeforeAll),
  };
}

messages::NonceRecord read_nonce(CellReader& cells) {
  messages::NonceRecord record;
  record.nonce.author_id = cells.text().value_or("");
  record.nonce.text = cells.text().value_or("");
  record.id = cells.id().value_or(messages::kBeforeAll);
  return record;
}

}  // namespace levee::cql
