#pragma once

#include "engines/opensearch/endpoint.h"

namespace levee::opensearch {

// Returns once no file of any shard holds an entry that was deleted before the call.
//
// Such an entry stays in the translog until a flush. It stays in its segment until that is merged,
// and a merge keeps it while a retention lease asks for it on behalf of a replica. OpenSearch
// advances those leases every 30 seconds, and no request can hasten that.
Result<> expunge_deleted(const Endpoint& alias);

}  // namespace levee::opensearch
