// The part of Publisher that keeps each topic attached to its source.

#include "live/pages.h"
#include "live/publisher.h"

namespace levee::live {
namespace {

// How many of a loop's topics are repaired, or searched for late writes, at a time.
constexpr std::size_t kTopicsAtOnce = 32;

constexpr Duration kLeastSearchInterval = std::chrono::seconds(1);

}  // namespace

// The source is set first, so that the events which come meanwhile wait in the pump.
Task<Result<>> Publisher::attach(Topic& topic) {
  detached_.erase(&topic);
  topic.source = Topic::kThisNode;
  Version position = topic.position;

  if (topic.key.starts_with(kRemoteUserPrefix)) {
    topic.source = Topic::kOtherNodes;
    for (const int node : context_.network.other_nodes()) {
      LEVEE_CO_TRY(co_await attach_to(node, user_topic(kLocalUserPrefix, topic.key.substr(1))));
    }
  } else if (is_channel_topic(topic.key)) {
    if (const std::optional<int> owner = context_.network.owner_of(topic.key)) {
      topic.source = static_cast<std::int16_t>(*owner);
      Pump& pump = pumps_.at(&topic);
      pump.is_attaching_to_peer = true;
      end_round(pump.for_peers, not_owned());

      const Result<Version> attached = co_await attach_to(*owner, topic.key);
      pump.is_attaching_to_peer = false;
      position = LEVEE_CO_TRY(attached);
    } else if (!topic.has_started) {
      position = LEVEE_CO_TRY(co_await context_.messages.changes(topic.key, {}, {})).cursor;
    }
  }

  if (!std::exchange(topic.has_started, true)) {
    topic.position = position;
  }
  co_return Result<>();
}

Task<Result<Version>> Publisher::attach_to(int node, std::string key) {
  std::shared_ptr<Link> link = links_[node];
  if (!link) {
    link = links_[node] = std::make_shared<Link>(context_.network, node, shared_.scope.token());
    shared_.scope.spawn(Loop::current(), run_link(node, link));
  }
  co_return co_await link->attach(std::move(key));
}

void Publisher::detach(Topic& topic) {
  if (topic.source == Topic::kOtherNodes) {
    for (const auto& [node, link] : links_) {
      link->detach(user_topic(kLocalUserPrefix, topic.key.substr(1)));
    }
  } else if (const auto link = links_.find(topic.source); link != links_.end()) {
    link->second->detach(topic.key);
  }

  topic.source = Topic::kNoSource;
  topic.is_attached = false;
  detached_.insert(&topic);
}

Task<> Publisher::run_link(int node, std::shared_ptr<Link> link) {
  co_await link->pull(std::bind_front(&Publisher::on_peer_events, this, node));
  links_.erase(node);
  broken_links_.insert(node);
}

void Publisher::on_peer_events(int node, const std::string& key, std::vector<Event> events) {
  const bool is_channel = is_channel_topic(key);
  Topic* topic = topics_.find(is_channel ? key : user_topic(kRemoteUserPrefix, key.substr(1)));

  if (topic != nullptr && topic->source == (is_channel ? node : Topic::kOtherNodes)) {
    for (Event& event : events) {
      enqueue(*topic, std::move(event));
    }
  }
}

Task<> Publisher::repair() {
  co_await continue_as(Tenant::of_operation("repair_topics").id());
  if (has_new_epoch_ || !broken_links_.empty()) {
    co_await detach_outdated();
  }

  std::vector<std::string> keys;
  keys.reserve(detached_.size());
  for (const Topic* topic : detached_) {
    keys.push_back(topic->key);
  }
  std::ignore = co_await for_each_index(keys.size(), kTopicsAtOnce, [&](std::size_t index) {
    return reattach(std::move(keys[index]));
  });
  is_repairing_ = false;
}

// This node's own channels are read again in a new epoch too: another may have had them meanwhile.
Task<> Publisher::detach_outdated() {
  const bool is_new_epoch = std::exchange(has_new_epoch_, false);
  const std::set<int> broken = std::exchange(broken_links_, {});

  const auto is_outdated = [&](const Topic& topic) {
    if (!is_channel_topic(topic.key)) {
      return topic.source == Topic::kOtherNodes;
    }
    return broken.contains(topic.source) ||
           (is_new_epoch && context_.network.owner_of(topic.key) != topic.source);
  };

  for (std::size_t index = 0; index < TopicTable::kShards; ++index) {
    for (const std::unique_ptr<Topic>& topic : topics_.shard(index)) {
      if (is_outdated(*topic)) {
        detach(*topic);
      }
    }
    co_await yield();
  }
}

// It never fails, so that one topic's failure doesn't hold up the others.
Task<Result<>> Publisher::reattach(std::string key) {
  const std::size_t loop = Loop::current().index();
  if (has_topic(key) && !shared_.scope.token().stop_requested() &&
      co_await acquire(key, loop, Requester::kListener)) {
    release(key, loop);
  }
  co_return Result<>();
}

// Nothing reports a write that lands late, so the topics are searched at growing intervals, for as
// long as its period is watched. A resume searches too, but only from a cursor before the end of
// that time. So this keeps `settled` there until the last search is done.
Version Publisher::watch_late_writes(Version settled) {
  const Time now = context_.clock.now();
  std::vector<messages::InDoubtPeriod> periods = context_.messages.in_doubt_periods_at(now);
  for (const auto& period : context_.messages.in_doubt_periods_at(time_of(reported_.own))) {
    if (period.watched_until < now) {
      periods.push_back(period);
    }
  }

  const Time last = late_writes_sought_at_;
  std::erase_if(periods, [last](const auto& period) { return period.watched_until <= last; });

  bool is_due = false;
  for (const messages::InDoubtPeriod& period : periods) {
    const Duration interval = std::max(kLeastSearchInterval, (last - period.to) / 2);
    is_due = is_due || now >= std::min(last + interval, period.watched_until);
    settled = std::min(settled, messages::first_id_at(period.watched_until));
  }

  if (is_due && !std::exchange(is_seeking_late_writes_, true)) {
    shared_.scope.spawn(Loop::current(), find_late_writes(std::move(periods)));
  }
  return settled;
}

Task<> Publisher::find_late_writes(std::vector<messages::InDoubtPeriod> periods) {
  const Time began = context_.clock.now();
  const std::stop_token stop = shared_.scope.token();
  bool is_complete = true;

  for (std::size_t shard = 0; shard < TopicTable::kShards && !stop.stop_requested(); ++shard) {
    co_await continue_as(Tenant::of_operation("repair_topics").id());

    std::vector<std::string> channels;
    for (const std::unique_ptr<Topic>& topic : topics_.shard(shard)) {
      if (topic->source == Topic::kOtherNodes) {
        wake(*topic).horizon = kAfterAll;  // A membership may have landed late.
      } else if (topic->source == Topic::kThisNode && is_channel_topic(topic->key)) {
        channels.push_back(topic->key);
      }
    }

    for (const messages::InDoubtPeriod& period : periods) {
      const auto search = [&](std::size_t index) {
        return context_.messages.find_late_writes(channels[index], period.from);
      };
      is_complete = co_await for_each_index(channels.size(), kTopicsAtOnce, search) && is_complete;
    }
  }

  if (is_complete) {
    late_writes_sought_at_ = began;
  }
  is_seeking_late_writes_ = false;
}

}  // namespace levee::live
