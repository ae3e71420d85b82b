#include "server/ring_node.h"

#include <fstream>

#include <boost/asio/ip/host_name.hpp>
#include <spdlog/spdlog.h>
#include <sys/stat.h>

#include "base/either_stop.h"
#include "base/random.h"
#include "base/text.h"
#include "stores/data_folder.h"
#include "stores/url.h"

namespace levee::server {
namespace {

constexpr Duration kQueueCheckInterval = std::chrono::milliseconds(200);
constexpr Duration kPermitCheckInterval = std::chrono::milliseconds(100);

Result<std::vector<Address>> parse_peers(const std::vector<std::string>& lists) {
  std::vector<Address> peers;
  for (const std::string& peer : split_lists(lists)) {
    peers.push_back(LEVEE_TRY(Address::parse("each of --peers", peer)));
  }
  return peers;
}

// Identifies the folder by its device and inode, and by this boot of the kernel. A copy of the
// folder gets another name.
Result<std::string> folder_lock_name(const std::filesystem::path& folder) {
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
  const migration::StoreRoutePtr route = LEVEE_CO_TRY(co_await migrator.confirmed_route());
  co_return cluster::SharedStores{route->primary, route->secondary};
}

void set_marker(const std::filesystem::path& marker, bool is_set) {
  std::error_code ignored;
  if (is_set) {
    const std::ofstream created(marker);
  } else {
    remove(marker, ignored);
  }
}

}  // namespace

Result<std::unique_ptr<RingNode>> RingNode::create(const Settings& settings,
                                                   const Reloadable<client::Credentials>& for_peers,
                                                   stores::Opener& opener,
                                                   migration::Migrator& migrator,
                                                   const api::Frontend::Context& context) {
  std::vector<Address> peers = LEVEE_TRY(parse_peers(settings.peers));
  LEVEE_TRY(opener.open_folder(settings.stores.data));
  const std::filesystem::path data = LEVEE_TRY(stores::full_path(settings.stores.data));

  cluster::Membership::Options options{
      .named_node_id = settings.node_id,
      .folder = fmt::format("{}:{}", boost::asio::ip::host_name(), data.string()),
      .folder_lock = LEVEE_TRY(folder_lock_name(data)),
      .find_stores = [&migrator] { return find_stores(migrator); },
      .database_address =
          [&migrator] { return stores::first_database_node(migrator.latest_route()->primary_url); },
      .listed_peers = std::move(peers),
      .credentials = for_peers,
  };
  return std::make_unique<RingNode>(std::move(options), data, migrator, context);
}

RingNode::RingNode(cluster::Membership::Options options, const std::filesystem::path& data,
                   migration::Migrator& migrator, const api::Frontend::Context& context)
    : context_(context),
      queue_marker_(stores::ring_queue_marker(data)),
      migrator_(migrator),
      membership_(std::move(options), context.loops.at(0), context.clock, context.metrics),
      forwarder_(membership_, context.loops, context.clock, context.metrics),
      handlers_(context.dispatcher, membership_) {}

bool RingNode::has_other_members() const {
  return !std::ranges::all_of(membership_.view()->members, &cluster::Member::is_this_node);
}

messages::OwnsChannel RingNode::owns_channel() const {
  return [this](std::string_view channel) {
    return !membership_.is_shared() || membership_.view()->owns(channel);
  };
}

std::optional<Address> RingNode::announced_address() const {
  const std::shared_ptr<const cluster::View> view = membership_.view();
  const auto self = std::ranges::find_if(view->members, &cluster::Member::is_this_node);
  if (self == view->members.end()) {
    return std::nullopt;
  }

  const Result<Address> address = Address::parse("address", self->address);
  return address ? std::optional(*address) : std::nullopt;
}

void RingNode::follow_store() {
  membership_.use_store(migrator_.store().is_shared(), migrator_.coordinator_id());
}

Result<> RingNode::join(const Address& own, JobQueue& jobs) {
  std::error_code ignored;
  LEVEE_TRY(membership_.join(own, {.id = jobs.id(),
                                   .is_shared = jobs.is_shared(),
                                   .was_ring_queue = exists(queue_marker_, ignored),
                                   .is_used = [&jobs] { return jobs.is_used(); }}));

  if (!jobs.is_shared()) {
    scope_.spawn(context_.loops.at(0), maintain_queue_marker(jobs));
    scope_.spawn(context_.loops.at(0), merge_into_ring_queue(jobs));
  }
  return {};
}

void RingNode::watch_owners(std::function<void()> on_change) {
  scope_.spawn(context_.loops.at(0), keep_watching_owners(std::move(on_change)));
}

void RingNode::stop() {
  scope_.stop();
  membership_.stop();
}

Task<> RingNode::keep_watching_owners(std::function<void()> on_change) {
  for (const std::stop_token stop = scope_.token(); !stop.stop_requested();) {
    // Until this node has a permit, the last owners may still be writing to its channels.
    if (membership_.is_shared() && membership_.view()->permit.expired()) {
      co_await context_.clock.sleep(kPermitCheckInterval, stop);
      continue;
    }

    const EitherStop changed(stop, membership_.view()->owners_changed);
    on_change();
    co_await until_stopped(changed.token());
  }
}

Task<> RingNode::maintain_queue_marker(JobQueue& jobs) {
  std::optional<bool> is_marked;

  for (const std::stop_token stop = scope_.token(); !stop.stop_requested();) {
    const bool holds_queue = membership_.view()->holds_queue;

    // An unused queue is given up when its node stops, so it gets no marker.
    if (membership_.is_shared() && is_marked != holds_queue &&
        (!holds_queue || (co_await jobs.is_used()).value_or(false))) {
      co_await disk_.run([&] { set_marker(queue_marker_, holds_queue); });
      is_marked = holds_queue;
    }
    co_await context_.clock.sleep(kQueueCheckInterval, stop);
  }
}

// While another node holds the ring's queue, sends it whatever this node's own queue has.
Task<> RingNode::merge_into_ring_queue(JobQueue& jobs) {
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

      // A job that changes state during a pass can be missed, so stop only after a pass that sent
      // nothing.
      is_empty = sent && *sent == 0;
      has_sent = has_sent || (sent && *sent > 0);
      if (is_empty && std::exchange(has_sent, false)) {
        spdlog::info("the jobs and settings that this node held are now in the ring's queue");
      } else if (!sent && sent.error().message != last_problem) {
        last_problem = sent.error().message;
        spdlog::warn("this node's own jobs can't be sent to the ring's queue yet: {}",
                     printable(last_problem));
      }
    }
    co_await context_.clock.sleep(kQueueCheckInterval, stop);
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
