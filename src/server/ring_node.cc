#include "server/ring_node.h"

#include <fstream>

#include <boost/asio/ip/host_name.hpp>
#include <spdlog/spdlog.h>
#include <sys/stat.h>

#include "base/random.h"
#include "base/text.h"

namespace levee::server {
namespace {

// An empty file that is there while the folder's queue is the ring's, and in use. By it a node that
// starts while the keyspace is down knows that it may serve jobs.
constexpr std::string_view kHolderMark = "RING_QUEUE";

constexpr Duration kFollowQueueEvery = std::chrono::milliseconds(200);

Result<std::vector<Address>> parse_peers(const std::vector<std::string>& lists) {
  std::vector<Address> peers;
  for (const std::string& peer : items_of(lists)) {
    peers.push_back(LEVEE_TRY(Address::parse("each of --peers", peer)));
  }
  return peers;
}

// Names the folder itself, under this run of this kernel. A copy of it has another name.
Result<std::string> name_lock(const std::filesystem::path& folder) {
  struct stat status{};
  if (stat(folder.c_str(), &status) != 0) {
    return fail(Code::kUnavailable, "can't examine {}: {}", folder.string(),
                std::generic_category().message(errno));
  }

  // Without /proc the name matches no other, and a restart only has to wait for the old claim.
  std::string boot;
  if (!(std::ifstream("/proc/sys/kernel/random/boot_id") >> boot)) {
    boot = std::to_string(random_number());
  }
  return fmt::format("{} {} {}", boot, status.st_dev, status.st_ino);
}

Task<Result<cluster::SharedStores>> find_stores(migration::Migrator& migrator) {
  const migration::RoutePtr route = LEVEE_CO_TRY(co_await migrator.confirmed_route());
  co_return cluster::SharedStores{route->truth, route->mirror};
}

Address database_address(const migration::Migrator& migrator) {
  const Result<cql::Url> url = cql::parse_url(migrator.latest_route()->truth_url);
  return Address::parse("a node", url ? url->nodes.front() : "").value_or(Address());
}

void set_mark(const std::filesystem::path& mark, bool is_set) {
  std::error_code ignored;
  if (is_set) {
    const std::ofstream created(mark);
  } else {
    remove(mark, ignored);
  }
}

}  // namespace

Result<std::unique_ptr<RingNode>> RingNode::create(const Settings& settings,
                                                   const client::Credentials& for_peers,
                                                   Stores& stores, migration::Migrator& migrator,
                                                   const api::Front::Context& context) {
  std::vector<Address> peers = LEVEE_TRY(parse_peers(settings.peers));
  LEVEE_TRY(stores.open_folder(settings.stores.data));
  const std::filesystem::path data = LEVEE_TRY(full_path(settings.stores.data));

  cluster::Membership::Options options{
      .named_node_id = settings.node_id,
      .folder = fmt::format("{}:{}", boost::asio::ip::host_name(), data.string()),
      .folder_lock = LEVEE_TRY(name_lock(data)),
      .find_stores = [&migrator] { return find_stores(migrator); },
      .database_address = [&migrator] { return database_address(migrator); },
      .listed_peers = std::move(peers),
      .credentials = for_peers,
  };
  return std::make_unique<RingNode>(std::move(options), data, migrator, context);
}

RingNode::RingNode(cluster::Membership::Options options, const std::filesystem::path& data,
                   migration::Migrator& migrator, const api::Front::Context& context)
    : context_(context),
      holder_mark_(data / kHolderMark),
      migrator_(migrator),
      membership_(std::move(options), context.loops.at(0), context.clock, context.metrics),
      forwarder_(membership_, context.loops, context.clock, context.metrics),
      handlers_(context.dispatcher, membership_) {}

bool RingNode::has_other_members() const {
  return !std::ranges::all_of(membership_.view()->members, &cluster::Member::is_this_node);
}

void RingNode::follow_store() {
  membership_.use_store(migrator_.store().is_shared(), migrator_.coordinator_id());
}

Result<> RingNode::join(const Address& own, JobQueue& jobs) {
  std::error_code ignored;
  LEVEE_TRY(membership_.join(own, {.id = jobs.id(),
                                   .is_shared = jobs.is_shared(),
                                   .was_the_rings = exists(holder_mark_, ignored),
                                   .is_used = [&jobs] { return jobs.is_used(); }}));

  if (!jobs.is_shared()) {
    scope_.spawn(context_.loops.at(0), keep_marking(jobs));
    scope_.spawn(context_.loops.at(0), keep_merging(jobs));
  }
  return {};
}

void RingNode::stop() {
  scope_.stop();
  membership_.stop();
}

Task<> RingNode::keep_marking(JobQueue& jobs) {
  std::optional<bool> is_marked;

  for (const std::stop_token stop = scope_.token(); !stop.stop_requested();) {
    const bool holds_queue = membership_.view()->holds_queue;

    // An unused queue is given up when its node stops, so it gets no mark.
    if (membership_.is_shared() && is_marked != holds_queue &&
        (!holds_queue || (co_await jobs.is_used()).value_or(false))) {
      co_await disk_.run([&] { set_mark(holder_mark_, holds_queue); });
      is_marked = holds_queue;
    }
    co_await context_.clock.sleep(kFollowQueueEvery, stop);
  }
}

// While another node holds the ring's queue, sends it whatever this node's own queue has.
Task<> RingNode::keep_merging(JobQueue& jobs) {
  const std::stop_token stop = scope_.token();
  const auto send = std::bind_front(&RingNode::send_to_holder, this);

  bool is_empty = false;
  bool has_sent = false;
  std::string last_problem;

  while (!stop.stop_requested()) {
    const std::shared_ptr<const cluster::View> view = membership_.view();
    if (view->holds_queue) {
      is_empty = false;
    } else if (!is_empty && view->queue_holder() != nullptr) {
      const Result<std::int64_t> sent = co_await jobs.service().send_everything(send, stop);

      // A job can change its state under a pass and be missed, so only an idle pass is the last.
      is_empty = sent && *sent == 0;
      has_sent = has_sent || (sent && *sent > 0);
      if (is_empty && std::exchange(has_sent, false)) {
        spdlog::info("the jobs and settings that this node held are now in the ring's queue");
      } else if (!sent && sent.error().message != last_problem) {
        last_problem = sent.error().message;
        spdlog::warn("this node's own jobs wait to be sent on: {}", printable(last_problem));
      }
    }
    co_await context_.clock.sleep(kFollowQueueEvery, stop);
  }
}

Task<Result<>> RingNode::send_to_holder(std::string batch) {
  v1::MergeJobsRequest request;
  request.set_batch(std::move(batch));

  const cluster::Forwarder::Answer answer = co_await forwarder_.forward({.message = request});
  if (!answer) {
    co_return fail(Code::kUnavailable, "this node's queue has become the ring's");
  }
  LEVEE_CO_TRY(*answer);
  co_return Result<>();
}

}  // namespace levee::server
