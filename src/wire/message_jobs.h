#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "levee/v1/jobs.pb.h"
#include "wire/schema.h"

// The jobs that come with a send, an edit or a bulk delete.
namespace levee::wire {

// The bytes for the channel's outbox, which are empty if there are no jobs. It makes all of the
// queue's checks, because nobody is waiting to be refused when the jobs reach the queue.
Result<std::string> to_outbox_jobs(std::string_view channel,
                                   const google::protobuf::RepeatedPtrField<v1::NewJob>& given);

// How many of them a request has, or how many jobs its completions enqueue. It takes a request of
// any type.
std::size_t count_attached_jobs(const Proto& request);

}  // namespace levee::wire
