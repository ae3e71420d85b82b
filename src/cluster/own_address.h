#pragma once

#include <stop_token>
#include <string>
#include <vector>

#include "cluster/peers.h"

namespace levee::cluster {

// Whether a server that listens at this host listens on every interface.
bool is_wildcard(std::string_view host);

// The address of the interface that leads to `database`, with `port`.
Task<Result<std::string>> find_address_towards(Address database, int port);

// Finds the address of a node that listens on every interface. It is the one among `listed` at
// which this instance answers; or else that of the interface which leads to `database`, with
// `port`.
Task<Result<std::string>> find_own_address(Peers& peers, std::uint64_t instance,
                                           std::vector<Address> listed, Address database, int port,
                                           std::stop_token stop);

}  // namespace levee::cluster
