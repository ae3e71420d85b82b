#include "messages/chat/memberships.h"

#include "base/bytes.h"
#include "base/tenant.h"
#include "base/text.h"
#include "messages/chat/side_reads.h"
#include "messages/spaces.h"

namespace levee::messages {
namespace {

// The channels of every other account begin with its name and a slash.
constexpr std::string_view kAccountWithoutPrefix = "default";

constexpr std::size_t kMembershipsReadTogether = 1000;

}  // namespace

Task<Result<std::vector<SideRecord>>> read_memberships(LiveStore& store, std::string_view user,
                                                       std::string_view account,
                                                       Version left_after) {
  SideQuery query{.list = membership_list(user),
                  .limit = kMembershipsReadTogether,
                  .with_markers = left_after != kAfterAll};

  if (!account.empty() && account != kAccountWithoutPrefix) {
    query.from = std::string(account) + '/';
    query.to = prefix_end(query.from);
  }

  std::vector<SideRecord> records;
  std::size_t channels = 0;
  while (true) {
    SideSlice slice = LEVEE_CO_TRY(co_await read_well_formed(store, query));
    for (SideRecord& record : slice.records) {
      if ((account.empty() || account_of(record.key.key) == account) &&
          (record.value || record.version > left_after)) {
        channels += record.value ? 1 : 0;
        records.push_back(std::move(record));
      }
    }

    if (channels > kMaxUserChannels) {
      co_return too_many_channels(user);
    }
    if (!slice.stopped_at) {
      co_return records;
    }
    continue_after(query, *slice.stopped_at);
  }
}

Task<Result<std::vector<MemberState>>> read_member_states(LiveStore& store, std::string_view user,
                                                          std::string_view account,
                                                          Version changed_after) {
  const auto records = LEVEE_CO_TRY(co_await read_memberships(store, user, account, changed_after));

  std::vector<MemberState> states;
  states.reserve(records.size());
  std::vector<SideKey> keys;
  std::vector<std::size_t> changed;
  for (const SideRecord& record : records) {
    if (record.value && record.version > changed_after) {
      keys.push_back(member_key(record.key.key, user));
      changed.push_back(states.size());
    }
    states.push_back(to_member_state(record));
  }

  // One that is missing belongs to a write that is still under way.
  const auto members = LEVEE_CO_TRY(co_await find_records(store, std::move(keys)));
  for (std::size_t index = 0; index < changed.size(); ++index) {
    const std::optional<SideRecord>& member = members[index];
    states[changed[index]].is_new = !member || !member->value || member->version > changed_after;
  }
  co_return states;
}

Failure too_many_channels(std::string_view user) {
  return fail(Code::kFailedPrecondition,
              "user {} is in more than {} channels, which is the most that can be listed",
              quote(user), kMaxUserChannels);
}

}  // namespace levee::messages
