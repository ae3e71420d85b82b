#include "search/indexer/checkpoint.h"

#include "base/bytes.h"

namespace levee::search {

std::string encode_checkpoint(const Checkpoint& checkpoint) {
  ByteWriter out;
  out.varint(checkpoint.lineage).ascending(number(checkpoint.through));
  if (const std::optional<IdRange>& range = checkpoint.unscanned) {
    out.ascending(number(range->oldest)).ascending(number(range->newest));
  }
  return out.take();
}

std::optional<Checkpoint> decode_checkpoint(std::string_view bytes) {
  ByteReader in(bytes);
  Checkpoint checkpoint{.lineage = in.varint(), .through = messages::Version{in.ascending()}};
  if (!in.at_end()) {
    checkpoint.unscanned = {messages::MessageId{in.ascending()},
                            messages::MessageId{in.ascending()}};
  }
  return in.ok() && in.at_end() ? std::optional(checkpoint) : std::nullopt;
}

}  // namespace levee::search
