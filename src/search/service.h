#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "messages/service.h"
#include "search/coverage.h"
#include "search/index.h"

namespace levee::search {

inline constexpr std::size_t kMaxQueryBytes = 1024;
inline constexpr std::size_t kDefaultLimit = 25;
inline constexpr std::size_t kMaxLimit = 100;
inline constexpr std::size_t kMaxChannels = 100;

// A page ends, even if it is short, once this many of the index's hits have been checked.
inline constexpr std::size_t kMaxCandidates = 1000;

struct Request {
  // See `parse_query`. Blank text matches every message, and exclusions alone match all the others.
  // Any other text without a term, such as "!!!", matches none.
  std::string text;

  // Where to look: in these channels, or else in the user's, or else in the account's. With a
  // `user`, an `account` or `channels` narrow that user's channels.
  std::vector<std::string> channels;
  std::string user;
  std::string account;

  std::string author_id;  // Empty for any.
  IdRange ids;
  std::optional<Hit> after;
  std::size_t limit = kDefaultLimit;
};

struct Match {
  std::string channel;
  messages::Message message;  // As it now is, with its summary.
};

struct Results {
  std::vector<Match> matches;

  // Where to go on, or nothing at the end. A page may be short or empty while more follows.
  std::optional<Hit> next;

  bool is_indexing = false;  // Whether older history may be missing.
};

// Answers searches. The index only proposes messages: each is read from the store and matched
// again, so what was edited, deleted or erased is never found by its old text.
//
// Call it from any loop, on any node of a ring, with names and sizes already checked.
class Service {
 public:
  Service(messages::Service& messages, Index& index, Coverage& coverage)
      : messages_(messages), index_(index), coverage_(coverage) {}

  Task<Result<Results>> search(const Request& request);

 private:
  messages::Service& messages_;
  Index& index_;
  Coverage& coverage_;
};

}  // namespace levee::search
