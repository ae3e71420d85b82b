#include "api/handlers/activity_handlers.h"

#include "base/tenant.h"
#include "cluster/forwarder.h"
#include "cluster/ring_activity.h"
#include "wire/activity_merge.h"
#include "wire/message_requests.h"

namespace levee::api {
namespace {

using activity::Monitor;
using activity::per_second;

constexpr std::size_t kDefaultHotLimit = 10;

double in_ms(Duration duration) {
  return std::chrono::duration<double, std::milli>(duration).count();
}

v1::ChannelRates rates_of(const activity::ChannelTally& tally, Duration length) {
  v1::ChannelRates rates;
  rates.set_reads(per_second(tally.reads, length));
  rates.set_store_reads(per_second(tally.store_reads, length));
  rates.set_writes(per_second(tally.writes, length));
  rates.set_other_reads(per_second(tally.other_reads, length));
  rates.set_errors(per_second(tally.errors, length));
  return rates;
}

v1::JobRates rates_of(const activity::AccountTally& tally, Duration length) {
  v1::JobRates rates;
  rates.set_enqueued(per_second(tally.enqueued, length));
  rates.set_leased(per_second(tally.leased, length));
  rates.set_completed(per_second(tally.completed, length));
  rates.set_failed(per_second(tally.failed, length));
  rates.set_workers(activity::share_of(tally.worker_time.count(), length.count()));
  if (tally.leased > 0) {
    rates.set_mean_wait_ms(tally.total_wait_ms / tally.leased);
    rates.set_max_wait_ms(in_ms(tally.longest_wait));
  }
  return rates;
}

v1::Percentiles to_proto(const activity::Percentiles& percentiles) {
  v1::Percentiles out;
  out.set_p50_ms(in_ms(percentiles.p50));
  out.set_p99_ms(in_ms(percentiles.p99));
  return out;
}

v1::ActivitySample to_proto(const activity::Sample& sample) {
  v1::ActivitySample out;
  wire::set_time(*out.mutable_time(), sample.end);
  *out.mutable_messages() = rates_of(sample.messages, sample.length);
  *out.mutable_jobs() = rates_of(sample.jobs, sample.length);
  out.set_errors(per_second(sample.errors, sample.length));

  if (sample.page_reads) {
    *out.mutable_read_latency() = to_proto(*sample.page_reads);
  }
  if (sample.writes) {
    *out.mutable_write_latency() = to_proto(*sample.writes);
  }
  if (sample.enqueues) {
    *out.mutable_enqueue_latency() = to_proto(*sample.enqueues);
  }
  if (sample.job_waits) {
    *out.mutable_job_wait() = to_proto(*sample.job_waits);
  }
  return out;
}

v1::Incident to_proto(const activity::Incident& incident) {
  v1::Incident out;
  if (incident.kind == activity::Incident::Kind::kChannel) {
    out.set_channel(incident.name);
  } else {
    out.set_account(incident.name);
  }
  wire::set_time(*out.mutable_began_at(), incident.began);
  wire::set_time(*out.mutable_last_seen_at(), incident.last_seen);
  out.set_ongoing(incident.is_ongoing);
  out.set_peak_rate(incident.peak_rate);
  return out;
}

// Returns 0 for an account that neither occupies a worker nor has a job that one could take.
double competing_weight(const v1::HotAccount& hot) {
  const v1::AccountSettings& settings = hot.account().settings();
  const bool wants_workers = hot.account().counts().ready() > 0 && !settings.paused();
  return hot.worker_share() > 0 || wants_workers ? settings.weight() : 0;
}

void set_weight_shares(v1::GetActivityResponse& response) {
  double total_weight = 0;
  for (const v1::HotAccount& hot : response.accounts()) {
    total_weight += competing_weight(hot);
  }
  for (v1::HotAccount& hot : *response.mutable_accounts()) {
    hot.set_weight_share(activity::share_of(competing_weight(hot), total_weight));
  }
}

// It copies what is the account's own, so that a new field of the reply is left out by default.
v1::GetActivityResponse part_of(std::string_view account, const v1::GetActivityResponse& all) {
  v1::GetActivityResponse own;
  own.set_node_id(all.node_id());
  own.set_window_seconds(all.window_seconds());

  v1::ActivitySample& total = *own.mutable_total();
  *total.mutable_time() = all.total().time();
  v1::ChannelRates& messages = *total.mutable_messages();
  v1::JobRates& jobs = *total.mutable_jobs();

  for (const v1::HotChannel& hot : all.channels()) {
    if (account_of(hot.id()) == account) {
      v1::HotChannel& kept = *own.add_channels() = hot;
      kept.clear_share();
      wire::add_rates(messages, hot.rates());
    }
  }
  for (const v1::HotAccount& hot : all.accounts()) {
    if (hot.id() == account) {
      v1::HotAccount& kept = *own.add_accounts() = hot;
      kept.clear_worker_share();
      kept.clear_weight_share();
      jobs = hot.rates();
    }
  }
  return own;
}

template <class Items>
void keep_first(Items& items, int count) {
  items.erase(items.begin() + std::min(count, items.size()), items.end());
}

}  // namespace

ActivityHandlers::ActivityHandlers(Dispatcher& dispatcher, const Monitor& monitor,
                                   std::function<int()> node_id)
    : dispatcher_(dispatcher), monitor_(monitor), node_id_(std::move(node_id)) {
  dispatcher.add(*this, &ActivityHandlers::get);
}

Task<Result<v1::GetActivityResponse>> ActivityHandlers::get(const v1::GetActivityRequest& request,
                                                            const Call& /*call*/) {
  const auto limit = LEVEE_CO_TRY(wire::to_limit(request, kDefaultHotLimit, Monitor::kMaxNames));
  LEVEE_CO_TRY(check_range("samples", request.samples(), 0, Monitor::kMaxSamples));

  v1::GetActivityResponse response = own_activity(request.samples());
  const cluster::Forwarder* const forwarder = dispatcher_.forwarder();
  const std::shared_ptr<const cluster::View> ring = forwarder ? forwarder->view() : nullptr;

  // All the hot names are kept until the end, so that the limit changes no share and no sum.
  std::vector<Task<>> reads;
  if (!ring || ring->holds_queue) {
    for (v1::HotAccount& hot : *response.mutable_accounts()) {
      reads.push_back(add_backlog(hot));
    }
  }
  co_await run_all(std::move(reads));

  if (ring && request.ring()) {
    v1::GetActivityRequest for_members = request;
    for_members.clear_account();
    for_members.set_limit(Monitor::kMaxNames);
    co_await cluster::add_members_activity(*ring, std::move(for_members), response);
  }
  set_weight_shares(response);
  if (request.has_account()) {
    response = part_of(request.account(), response);
  }

  keep_first(*response.mutable_channels(), limit);
  keep_first(*response.mutable_accounts(), limit);
  co_return response;
}

v1::GetActivityResponse ActivityHandlers::own_activity(std::size_t samples) const {
  const Monitor::Window window = monitor_.window();
  const Duration length = window.total.length;

  v1::GetActivityResponse response;
  response.set_node_id(node_id_());
  response.add_nodes()->set_node_id(response.node_id());
  response.set_window_seconds(std::chrono::duration<double>(length).count());
  *response.mutable_total() = to_proto(window.total);
  for (const activity::Sample& sample : monitor_.samples(samples)) {
    *response.add_samples() = to_proto(sample);
  }

  for (const activity::HotChannel& channel : window.channels) {
    v1::HotChannel& hot = *response.add_channels();
    hot.set_id(channel.name);
    *hot.mutable_rates() = rates_of(channel.tally, length);
    hot.set_share(channel.share);
  }

  for (const activity::HotAccount& account : window.accounts) {
    v1::HotAccount& hot = *response.add_accounts();
    hot.set_id(account.name);
    *hot.mutable_rates() = rates_of(account.tally, length);
    hot.set_worker_share(account.worker_share);
  }

  for (const activity::Incident& incident : window.incidents) {
    *response.add_incidents() = to_proto(incident);
  }
  return response;
}

// Goes straight to the handler, so that watching a node doesn't show up as its traffic.
Task<> ActivityHandlers::add_backlog(v1::HotAccount& hot) {
  v1::GetAccountRequest request;
  request.set_account(hot.id());

  const Call call;
  if (const auto reply = co_await dispatcher_.operation_for(request)->handler(request, call)) {
    LEVEE_CHECK(hot.mutable_account()->ParseFromString(**reply));
  }
}

}  // namespace levee::api
