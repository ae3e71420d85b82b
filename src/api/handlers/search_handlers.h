#pragma once

#include <functional>

#include "api/dispatcher.h"
#include "cluster/ring_indexer.h"
#include "levee/v1/search.pb.h"
#include "search/service.h"

namespace levee::api {

// The operations of search.proto and search_peers.proto. A search is served where it arrives.
class SearchHandlers {
 public:
  struct Parts {
    search::Service& service;
    cluster::RingIndexer& indexer;
    messages::Service& messages;
    const Clock& clock;

    // Called before each search. It fails if this node has no index that it may use.
    std::function<Result<>()> claim_index;
  };

  SearchHandlers(Dispatcher& dispatcher, Parts parts);

 private:
  Task<Result<Reply>> search(const v1::SearchMessagesRequest& request, const Call& call);
  Task<Result<v1::CoverAccountResponse>> cover(const v1::CoverAccountRequest& request,
                                               const Call& call);
  Task<Result<v1::ErasureStep>> erase(const v1::EraseFromIndexRequest& request, const Call& call);

  const Parts parts_;
};

}  // namespace levee::api
