#include "engines/opensearch/bulk.h"

#include <limits>

#include <boost/json/serialize.hpp>

#include "base/tenant.h"
#include "engines/opensearch/layout.h"

namespace levee::opensearch {
namespace {

constexpr std::size_t kFullBulkBytes = 4 << 20;

Result<> check_bulk_items(const json::value& reply) {
  if (!reply.at("errors").as_bool()) {
    return {};
  }

  for (const json::value& item : reply.at("items").as_array()) {
    for (const auto& [action, outcome] : item.as_object()) {
      const json::value& error = outcome.at("error");
      if (error.at("type") != "version_conflict_engine_exception") {
        return failure_from(error);
      }
    }
  }
  return {};
}

}  // namespace

Result<> Bulk::put(std::string_view channel, messages::MessageId id, messages::Version version,
                   const json::object& entry) {
  add_action("index", channel, id, version);
  add_line(entry);
  return flush_if_full();
}

Result<> Bulk::remove(std::string_view channel, messages::MessageId id, messages::Version version) {
  add_action("delete", channel, id, version);
  return flush_if_full();
}

Result<> Bulk::flush() {
  if (std::exchange(has_flushed_, true) && lines_.empty()) {
    return {};
  }

  // `require_alias` doesn't apply to deletions, which by themselves would create an index in place
  // of a lost alias. So every request has a write to which it applies, and whose condition fails.
  const json::object impossible{{"_id", "guard"},
                                {"routing", last_routing_},
                                {"if_seq_no", 0},
                                {"if_primary_term", std::numeric_limits<std::int64_t>::max()}};
  add_line({{"index", impossible}});
  add_line({});

  return check_bulk_items(
      LEVEE_TRY(alias_.send("POST", "/_bulk?require_alias=true&filter_path=errors,items.*.error",
                            std::exchange(lines_, {}))));
}

void Bulk::add_action(std::string_view action, std::string_view channel, messages::MessageId id,
                      messages::Version version) {
  last_routing_ = routing_of(account_of(channel));
  const json::object target{{"_id", entry_name(channel, id)},
                            {"routing", last_routing_},
                            {"version", entry_version(version)},
                            {"version_type", "external_gte"}};
  add_line({{action, target}});
}

void Bulk::add_line(const json::object& line) {
  lines_ += json::serialize(line);
  lines_ += '\n';
}

Result<> Bulk::flush_if_full() {
  return lines_.size() < kFullBulkBytes ? Result<>() : flush();
}

}  // namespace levee::opensearch
