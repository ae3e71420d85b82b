#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "erasure/part.h"

namespace levee::erasure {

using Parts = std::vector<std::unique_ptr<Part>>;

// All the parts, in the order below.
Parts make_parts(const Context& context);

// Waits for the cutoff to pass and for the turns under way, and completes half-made writes, which
// may hold a row.
std::unique_ptr<Part> make_writes_part(const Context& context);

// Gives each of a user's messages a marker, or purges the channels.
std::unique_ptr<Part> make_messages_part(const Context& context);

// Removes reactions, members, metadata, pins and nonces, in turns that keep the counts right.
std::unique_ptr<Part> make_records_part(const Context& context);

// Removes the retention rules of an account or a channel.
std::unique_ptr<Part> make_retention_part(const Context& context);

// Removes an account from the queue. By now no outbox of the account can refill that.
std::unique_ptr<Part> make_jobs_part(const Context& context);
inline constexpr std::string_view kJobsPart = "jobs";

// Sweeps both stores of a migration, or the one store, for the keys that still hold a name.
std::unique_ptr<Part> make_stores_part(const Context& context);

// Has the embedded stores' files rewritten.
std::unique_ptr<Part> make_files_part(const Context& context);

// Has the search index's files cleared. It comes last, so that an outage of OpenSearch delays no
// other part.
std::unique_ptr<Part> make_search_part(const Context& context);

// The rest is for the parts themselves.

using Step = Result<v1::ErasureStep>;

v1::ErasureStep blank_step(bool is_last);

struct Turn {
  std::string channel;
  messages::Erase write;
};

// Runs several at a time, so that they share a sync. Gives what each found, in order.
Task<Result<std::vector<messages::Erased>>> take_turns(Deployment& deployment,
                                                       std::vector<Turn> turns);

}  // namespace levee::erasure
