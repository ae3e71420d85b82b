#pragma once

#include <string>
#include <string_view>

#include "engines/opensearch/endpoint.h"
#include "messages/snowflake.h"

namespace levee::opensearch {

// Gathers writes, and sends them in order, in requests of a bounded size. A write is skipped if its
// entry has a higher version, because two nodes may write one channel while it changes owners.
class Bulk {
 public:
  explicit Bulk(const Endpoint& alias) : alias_(alias) {}

  Result<> put(std::string_view channel, messages::MessageId id, messages::Version version,
               const json::object& entry);
  Result<> remove(std::string_view channel, messages::MessageId id, messages::Version version);

  // Returns once every write so far is durable. Fails if the alias is gone, even without a write.
  Result<> flush();

 private:
  void add_action(std::string_view action, std::string_view channel, messages::MessageId id,
                  messages::Version version);
  void add_line(const json::object& line);
  Result<> flush_if_full();

  const Endpoint& alias_;
  std::string lines_;
  std::string last_routing_ = "0";
  bool has_flushed_ = false;
};

}  // namespace levee::opensearch
