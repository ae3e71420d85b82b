#include "maintenance/queue_relocation.h"

#include "base/loop.h"
#include "base/random.h"
#include "stores/opener.h"

namespace levee::maintenance {

Result<queue::Relocated> relocate_queue(const std::string& folder, const std::string& url) {
  SystemClock clock;
  Metrics metrics;
  Loops loops(1);
  stores::Opener opener({.data = folder}, clock, metrics);

  const std::string old_url = LEVEE_TRY(opener.resolve_queue(""));
  const std::string new_url = LEVEE_TRY(opener.resolve_queue(url));
  if (new_url == old_url) {
    return invalid("--to must name another database than --data");
  }

  // RocksDB's lock on the folder is what keeps a server out meanwhile.
  const auto from = LEVEE_TRY(opener.open_queue(old_url, /*may_create=*/false));
  const auto to = LEVEE_TRY(opener.open_queue(new_url, /*may_create=*/true));
  return block_on(loops.at(0), queue::relocate(*from, *to, random_number()));
}

}  // namespace levee::maintenance
