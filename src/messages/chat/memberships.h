#pragma once

#include <string_view>
#include <vector>

#include "messages/member_state.h"

// The channels of which a user is a member.
namespace levee::messages {

// The user's records in Space::kMemberships, of one account unless that is empty, with the markers
// that are newer than `left_after`. Fails with `too_many_channels` beyond kMaxUserChannels.
Task<Result<std::vector<SideRecord>>> read_memberships(LiveStore& store, std::string_view user,
                                                       std::string_view account,
                                                       Version left_after = kAfterAll);

// The same, decoded. A membership is new if the user has joined after `changed_after`.
Task<Result<std::vector<MemberState>>> read_member_states(LiveStore& store, std::string_view user,
                                                          std::string_view account,
                                                          Version changed_after);

Failure too_many_channels(std::string_view user);

}  // namespace levee::messages
