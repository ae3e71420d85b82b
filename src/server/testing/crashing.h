#pragma once

#include <algorithm>
#include <atomic>
#include <functional>
#include <memory>
#include <random>
#include <utility>

#include "messages/store.h"
#include "outbox/job_sink.h"
#include "queue/service.h"

// A node's store and queue, for a node that crashes at a chosen step. They are for one loop.
namespace levee::server {

// A step is a write to a message store, or a call to the queue. The one at which the node crashes
// may take effect, and no later one does.
struct CrashPlan {
  // Counts a step, and says whether the node crashes in it.
  bool crashes_now() {
    has_crashed = --steps_left == 0;
    return has_crashed;
  }

  std::mt19937_64 random;
  std::atomic<int> steps_left = 0;  // With 0 it never crashes.
  std::atomic<bool> has_crashed = false;
  int calls_with_queue_down = 0;

  // The next write takes this, and waits for as long as it says.
  std::function<Task<>()> stall;
};

inline Failure crashed(Code code) {
  return fail(code, "the node has crashed");
}

// A real store. If it calls itself shared, a crash can leave any part of a write, as on a cluster.
class CrashingStore final : public messages::MessageStore {
 public:
  CrashingStore(std::unique_ptr<MessageStore> store, bool is_shared, CrashPlan& plan)
      : store_(std::move(store)), is_shared_(is_shared), plan_(plan) {}

  bool is_shared() const override { return is_shared_; }

  Task<Result<>> apply(std::span<const messages::ChannelWrites> writes) override {
    if (const auto stall = std::exchange(plan_.stall, nullptr)) {
      co_await stall();
    }
    if (plan_.has_crashed) {
      co_return crashed(Code::kUnavailable);
    }
    if (!plan_.crashes_now()) {
      co_return co_await store_->apply(writes);
    }

    for (const messages::ChannelWrites& whole : writes) {
      if (const messages::ChannelWrites landed = part_of(whole); !landed.empty()) {
        LEVEE_CO_TRY(co_await store_->apply({&landed, 1}));
      }
    }
    co_return crashed(Code::kUnknown);
  }

  Task<Result<>> overwrite(std::string_view channel, std::span<const messages::Row> rows) override {
    return unless_crashed(store_->overwrite(channel, rows));
  }
  Task<Result<>> overwrite_side(std::span<const messages::SideRecord> records) override {
    return unless_crashed(store_->overwrite_side(records));
  }
  Task<Result<>> drop(std::span<const messages::ChannelWrites> records) override {
    return unless_crashed(store_->drop(records));
  }
  Task<Result<>> write_notes(std::string_view note_namespace, std::span<const messages::Note> notes,
                             Time stamp) override {
    if (plan_.has_crashed) {
      co_return crashed(Code::kUnavailable);
    }
    co_return co_await store_->write_notes(note_namespace, notes, stamp);
  }

  Task<Result<messages::Version>> high_water(std::string_view channel) override {
    return store_->high_water(channel);
  }
  Task<Result<messages::MessageId>> purged_before(std::string_view channel) override {
    return store_->purged_before(channel);
  }
  Task<Result<std::vector<std::optional<messages::Row>>>> find(
      std::string_view channel, std::span<const messages::MessageId> ids) override {
    return store_->find(channel, ids);
  }
  Task<Result<std::vector<std::optional<messages::MessageId>>>> find_nonces(
      std::string_view channel, std::span<const messages::Nonce> nonces) override {
    return store_->find_nonces(channel, nonces);
  }
  Task<Result<messages::RowSlice>> read(std::string_view channel,
                                        messages::RowQuery query) override {
    return store_->read(channel, query);
  }
  Task<Result<std::vector<messages::ChangeRecord>>> read_changes(std::string_view channel,
                                                                 messages::Version after,
                                                                 std::size_t limit) override {
    return store_->read_changes(channel, after, limit);
  }
  Task<Result<std::vector<std::optional<messages::SideRecord>>>> find_side(
      std::span<const messages::SideKey> keys) override {
    return store_->find_side(keys);
  }
  Task<Result<messages::SideSlice>> read_side(messages::SideQuery query) override {
    return store_->read_side(std::move(query));
  }
  Task<Result<std::vector<std::string>>> channels(std::string_view after,
                                                  std::size_t limit) override {
    return store_->channels(after, limit);
  }
  Task<Result<std::vector<std::string>>> account_channels(std::string_view account,
                                                          std::string_view after,
                                                          std::size_t limit) override {
    return store_->account_channels(account, after, limit);
  }
  Task<Result<std::vector<messages::Note>>> read_notes(std::string_view note_namespace,
                                                       std::string_view after,
                                                       std::size_t limit) override {
    return store_->read_notes(note_namespace, after, limit);
  }
  Task<Result<messages::ScanPage>> scan(const messages::ScanRange& range,
                                        std::size_t limit) override {
    return store_->scan(range, limit);
  }
  Task<Result<std::vector<messages::ScanRange>>> split(std::size_t wanted) override {
    return store_->split(wanted);
  }
  Task<Result<std::vector<messages::ScanRange>>> sweep_ranges() override {
    return store_->sweep_ranges();
  }
  std::vector<messages::ScanRange> subdivide(const messages::ScanRange& range) const override {
    return store_->subdivide(range);
  }
  std::string describe(const messages::ScanRange& range) const override {
    return store_->describe(range);
  }

 private:
  Task<Result<>> unless_crashed(Task<Result<>> write) const {
    if (plan_.has_crashed) {
      co_return crashed(Code::kUnavailable);
    }
    co_return co_await std::move(write);
  }

  // Side records land last, and in any order.
  messages::ChannelWrites part_of(messages::ChannelWrites writes) {
    if (!is_shared_) {
      return plan_.random() % 2 == 0 ? writes : messages::ChannelWrites();
    }

    const std::size_t all =
        writes.nonces.size() + writes.changes.size() + writes.rows.size() + writes.side.size();
    std::size_t landing = plan_.random() % (all + 1);
    const auto cut = [&](auto& records) {
      records.resize(std::min(records.size(), landing));
      landing -= records.size();
    };

    std::ranges::shuffle(writes.side, plan_.random);
    cut(writes.nonces);
    cut(writes.changes);
    cut(writes.rows);
    cut(writes.side);
    return writes;
  }

  const std::unique_ptr<MessageStore> store_;
  const bool is_shared_;
  CrashPlan& plan_;
};

class CrashingSink final : public outbox::JobSink {
 public:
  CrashingSink(queue::Service& queue, CrashPlan& plan) : queue_(queue), plan_(plan) {}

  Task<Result<std::vector<Result<queue::Enqueued>>>> enqueue(
      std::vector<queue::NewJob> jobs) override {
    if (plan_.has_crashed) {
      co_return crashed(Code::kUnavailable);
    }
    if (plan_.calls_with_queue_down > 0) {
      --plan_.calls_with_queue_down;
      co_return fail(Code::kUnavailable, "the queue is down");
    }
    if (!plan_.crashes_now()) {
      co_return co_await queue_.enqueue(std::move(jobs));
    }

    jobs.resize(plan_.random() % (jobs.size() + 1));
    LEVEE_CO_TRY(co_await queue_.enqueue(std::move(jobs)));
    co_return crashed(Code::kUnknown);
  }

 private:
  queue::Service& queue_;
  CrashPlan& plan_;
};

}  // namespace levee::server
