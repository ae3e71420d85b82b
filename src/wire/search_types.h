#pragma once

#include <cstddef>
#include <string>

#include "levee/v1/search.pb.h"
#include "search/service.h"

// Between the messages of search.proto and the search service's types.
namespace levee::wire {

// Checks every field. `now` tells an ID from a Unix time that was given in its place.
Result<search::Request> to_search(const v1::SearchMessagesRequest& request, Time now);

// About the size of the reply.
std::size_t results_bytes(const search::Results& results);

// A SearchMessagesResponse in each encoding. The JSON is written directly: see field_encoders.h.
std::string results_as_protobuf(const search::Results& results);
std::string results_as_json(const search::Results& results);

}  // namespace levee::wire
