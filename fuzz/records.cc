// Keys and values as a damaged store might hold them, each with its length before it. Decoding them
// may fail, but only in the ways that the decoders promise.

#include "base/bytes.h"
#include "engines/rocksdb/messages/message_format.h"
#include "engines/rocksdb/side_format.h"
#include "fuzz/targets.h"
#include "messages/spaces.h"
#include "queue/check/audit.h"

namespace levee::fuzz {
namespace {

class NoKeys final : public kv::Reader {
 public:
  kv::Value get(const std::string& /*key*/) override { return std::nullopt; }

  std::vector<kv::Value> get_many(std::span<const std::string> keys) override {
    return std::vector<kv::Value>(keys.size());
  }

  std::vector<kv::KeyValue> scan(const kv::KeyRange& /*range*/, std::size_t /*limit*/,
                                 kv::Isolation /*isolation*/) override {
    return {};
  }
};

void decode_as_history(std::string_view key, std::string_view value) {
  if (const auto row = rocks::decode_row(key, value)) {
    const std::string encoded = rocks::encode_row(*row);
    LEVEE_CHECK(rocks::encode_row(rocks::decode_row(key, encoded).value()) == encoded);
  }
  rocks::decode_change(key, value);
  rocks::decode_nonce(key, value);
  messages::decode_id(value);
}

// The value goes to each space's decoder too, so that no input has to guess a key.
void decode_as_side_record(std::string_view key, std::string_view value) {
  rocks::decode_summary_flag(key);
  if (const auto record = rocks::decode_side(key, value)) {
    LEVEE_CHECK(encode_side_value(*record) == value);
    is_well_formed(*record);
  }

  if (const auto summary = messages::decode_summary(value)) {
    LEVEE_CHECK(messages::decode_summary(encode_summary(*summary)) == summary);
  }
  messages::decode_pins(value);
  messages::decode_outbox_entry(messages::encode_id(messages::Version{1}), value);
}

}  // namespace

void fuzz_records(std::string_view input) {
  NoKeys nothing;
  kv::Transaction records(nothing);

  try {
    for (ByteReader reader(input); reader.ok() && !reader.at_end();) {
      const std::string key(reader.sized());
      const std::string value(reader.sized());
      decode_as_history(key, value);
      decode_as_side_record(key, value);
      records.put(key, value);
    }

    // An audit decodes every kind of the queue's records.
    const auto ignore = [](const std::string& /*problem*/) {};
    queue::audit_database(records, ignore);
    queue::audit_placement(std::array<kv::Reader*, 1>{&records}, ignore);
  } catch (const kv::Abort&) {
    return;
  }
}

}  // namespace levee::fuzz
