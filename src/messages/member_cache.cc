#include "messages/member_cache.h"

#include "messages/chat/side_reads.h"
#include "messages/spaces.h"

namespace levee::messages {

Task<Result<bool>> MemberCache::is_member(std::string_view channel, std::string_view user) {
  const std::optional<std::int64_t> term = term_of(channel);
  const std::uint64_t generation = generations_.of_members(channel);

  // The cache's other keys begin with a channel's name, which holds no control character.
  const std::string key = fmt::format("\n{}\n{}\n{}", channel, user, term.value_or(0));
  if (const auto known = term ? cache_.find<bool>(key, generation) : nullptr) {
    co_return *known;
  }

  const bool is_member =
      LEVEE_CO_TRY(co_await reads_.get(key, Duration(0), [&] { return read(channel, user); }));
  if (term) {
    cache_.insert(key, generation, std::make_shared<const bool>(is_member), sizeof(bool));
  }
  co_return is_member;
}

std::optional<std::int64_t> MemberCache::term_of(std::string_view channel) const {
  constexpr std::int64_t kEndlessTerm = -1;

  if (!store_.is_shared()) {
    return kEndlessTerm;
  }
  return ownership_ == nullptr ? std::nullopt : ownership_->current_term(channel);
}

Task<Result<bool>> MemberCache::read(std::string_view channel, std::string_view user) {
  co_return LEVEE_CO_TRY(co_await find_value(store_, membership_key(user, channel))).has_value();
}

}  // namespace levee::messages
