#include "outbox/jobs.h"

#include "kv/codec.h"

namespace levee::outbox {

using Jobs = std::vector<queue::NewJob>;

std::string encode_jobs(const Jobs& jobs) {
  return jobs.empty() ? std::string() : kv::encode(jobs);
}

std::optional<Jobs> decode_jobs(std::string_view bytes) {
  return bytes.empty() ? Jobs() : kv::try_decode<Jobs>(bytes);
}

}  // namespace levee::outbox
