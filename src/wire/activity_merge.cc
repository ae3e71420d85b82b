#include "wire/activity_merge.h"

#include <algorithm>
#include <map>

#include <google/protobuf/util/time_util.h>

#include "activity/incidents.h"
#include "activity/summary.h"

namespace levee::wire {
namespace {

using activity::share_of;
using google::protobuf::RepeatedPtrField;

void add_figures(v1::JobRates& sum, const v1::JobRates& more) {
  if (more.has_mean_wait_ms()) {
    const double waited = sum.mean_wait_ms() * sum.leased() + more.mean_wait_ms() * more.leased();
    sum.set_mean_wait_ms(share_of(waited, sum.leased() + more.leased()));
    sum.set_max_wait_ms(std::max(sum.max_wait_ms(), more.max_wait_ms()));
  }

  sum.set_enqueued(sum.enqueued() + more.enqueued());
  sum.set_leased(sum.leased() + more.leased());
  sum.set_completed(sum.completed() + more.completed());
  sum.set_failed(sum.failed() + more.failed());
  sum.set_workers(sum.workers() + more.workers());
}

void keep_slower(v1::Percentiles& kept, const v1::Percentiles& other) {
  kept.set_p50_ms(std::max(kept.p50_ms(), other.p50_ms()));
  kept.set_p99_ms(std::max(kept.p99_ms(), other.p99_ms()));
}

void add_figures(v1::ActivitySample& sum, const v1::ActivitySample& more) {
  add_rates(*sum.mutable_messages(), more.messages());
  add_figures(*sum.mutable_jobs(), more.jobs());
  sum.set_errors(sum.errors() + more.errors());

  if (more.has_read_latency()) {
    keep_slower(*sum.mutable_read_latency(), more.read_latency());
  }
  if (more.has_write_latency()) {
    keep_slower(*sum.mutable_write_latency(), more.write_latency());
  }
  if (more.has_enqueue_latency()) {
    keep_slower(*sum.mutable_enqueue_latency(), more.enqueue_latency());
  }
  if (more.has_job_wait()) {
    keep_slower(*sum.mutable_job_wait(), more.job_wait());
  }
}

void add_figures(v1::HotChannel& sum, const v1::HotChannel& more) {
  add_rates(*sum.mutable_rates(), more.rates());
}

void add_figures(v1::HotAccount& sum, const v1::HotAccount& more) {
  add_figures(*sum.mutable_rates(), more.rates());
  if (more.has_account()) {
    *sum.mutable_account() = more.account();
  }
}

template <class Hot>
void add_by_name(RepeatedPtrField<Hot>& sum, const RepeatedPtrField<Hot>& more) {
  std::map<std::string_view, Hot*> by_name;
  for (Hot& hot : sum) {
    by_name[hot.id()] = &hot;
  }

  for (const Hot& hot : more) {
    if (const auto known = by_name.find(hot.id()); known != by_name.end()) {
      add_figures(*known->second, hot);
    } else {
      *sum.Add() = hot;
    }
  }
}

// Pairs the samples from the latest backwards, so the nodes' clocks needn't agree.
void add_samples(RepeatedPtrField<v1::ActivitySample>& sum,
                 RepeatedPtrField<v1::ActivitySample> more) {
  if (more.size() > sum.size()) {
    sum.Swap(&more);
  }
  for (int age = 1; age <= more.size(); ++age) {
    add_figures(sum[sum.size() - age], more[more.size() - age]);
  }
}

// A flood that several nodes saw at once is one incident.
void add_incident(RepeatedPtrField<v1::Incident>& incidents, const v1::Incident& more) {
  const auto same = std::ranges::find_if(incidents, [&](const v1::Incident& each) {
    return each.channel() == more.channel() && each.account() == more.account() &&
           each.began_at() <= more.last_seen_at() && more.began_at() <= each.last_seen_at();
  });
  if (same == incidents.end()) {
    *incidents.Add() = more;
    return;
  }

  *same->mutable_began_at() = std::min(same->began_at(), more.began_at());
  *same->mutable_last_seen_at() = std::max(same->last_seen_at(), more.last_seen_at());
  same->set_ongoing(same->ongoing() || more.ongoing());
  same->set_peak_rate(std::max(same->peak_rate(), more.peak_rate()));
}

template <class Item, class Score>
void sort_descending(RepeatedPtrField<Item>& items, Score score) {
  std::sort(items.pointer_begin(), items.pointer_end(),
            [&](const Item* one, const Item* other) { return score(*other) < score(*one); });
}

double requests_in(const v1::ChannelRates& rates) {
  return rates.reads() + rates.writes() + rates.other_reads() + rates.errors();
}

double events_in(const v1::JobRates& rates) {
  return rates.enqueued() + rates.leased() + rates.completed() + rates.failed();
}

// In the same way as activity/summary.h does for one node.
void rank_names(v1::GetActivityResponse& sum) {
  const v1::ActivitySample& total = sum.total();

  for (v1::HotChannel& hot : *sum.mutable_channels()) {
    hot.set_share(share_of(requests_in(hot.rates()), requests_in(total.messages())));
  }
  sort_descending(*sum.mutable_channels(), [](const v1::HotChannel& hot) { return hot.share(); });

  for (v1::HotAccount& hot : *sum.mutable_accounts()) {
    hot.set_worker_share(share_of(hot.rates().workers(), total.jobs().workers()));
  }
  sort_descending(*sum.mutable_accounts(), [&](const v1::HotAccount& hot) {
    return std::max(hot.worker_share(), share_of(events_in(hot.rates()), events_in(total.jobs())));
  });
}

}  // namespace

void add_rates(v1::ChannelRates& sum, const v1::ChannelRates& more) {
  sum.set_reads(sum.reads() + more.reads());
  sum.set_store_reads(sum.store_reads() + more.store_reads());
  sum.set_writes(sum.writes() + more.writes());
  sum.set_other_reads(sum.other_reads() + more.other_reads());
  sum.set_errors(sum.errors() + more.errors());
}

void merge_activity(v1::GetActivityResponse& sum, const v1::GetActivityResponse& more) {
  sum.set_window_seconds(std::max(sum.window_seconds(), more.window_seconds()));
  add_figures(*sum.mutable_total(), more.total());
  add_samples(*sum.mutable_samples(), more.samples());

  add_by_name(*sum.mutable_channels(), more.channels());
  add_by_name(*sum.mutable_accounts(), more.accounts());
  rank_names(sum);

  RepeatedPtrField<v1::Incident>& incidents = *sum.mutable_incidents();
  for (const v1::Incident& incident : more.incidents()) {
    add_incident(incidents, incident);
  }
  sort_descending(incidents, [](const v1::Incident& each) { return each.last_seen_at(); });
  while (static_cast<std::size_t>(incidents.size()) > activity::IncidentLog::kCapacity) {
    incidents.RemoveLast();
  }
}

}  // namespace levee::wire
