#include "archive/writing/reaction_matcher.h"

#include <set>

#include "archive/channels/listing.h"

namespace levee::archive {

Result<Reactions> without_counted(client::Client& client, const std::string& channel,
                                  const Reactions& exported) {
  const std::int64_t stored =
      LEVEE_TRY(count_reactions(client, channel, exported.id(), exported.emoji()));
  if (stored == 0) {
    return exported;
  }

  std::set<std::string> missing(exported.users().begin(), exported.users().end());
  std::int64_t stored_unnamed = stored;
  LEVEE_TRY(for_each_reactor_page(client, channel, exported.id(), exported.emoji(),
                                  [&](const v1::ListReactorsResponse& page) {
                                    stored_unnamed -= page.users_size();
                                    for (const std::string& user : page.users()) {
                                      missing.erase(user);
                                    }
                                    return Result<>();
                                  }));

  const bool are_all_named = stored_unnamed <= 0 && exported.unnamed() == 0;
  const std::int64_t room = are_all_named ? std::ssize(missing) : total_of(exported) - stored;

  Reactions rest;
  rest.set_id(exported.id());
  rest.set_emoji(exported.emoji());
  for (const std::string& user : missing) {
    if (rest.users_size() < room) {
      rest.add_users(user);
    }
  }
  if (room > rest.users_size()) {
    rest.set_unnamed(std::max<std::int64_t>(stored_unnamed, 0) + room - rest.users_size());
  }
  return rest;
}

}  // namespace levee::archive
