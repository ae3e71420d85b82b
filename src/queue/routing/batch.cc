#include "queue/routing/batch.h"

#include "queue/operations/enqueue.h"
#include "queue/storage/keys.h"

namespace levee::queue {
namespace {

// A batch is applied in slices, which fit a transaction and let other requests in between.
constexpr std::size_t kSliceJobs = 250;
constexpr std::size_t kSlicePayloadBytes = 256 << 10;

// About what a job writes beside its payload.
constexpr std::size_t kBytesPerJob = 256;

// Reports that write more than this together wait for their turn as enqueues do.
constexpr std::size_t kMaxUnmeteredBytes = 64 << 10;

struct Enqueueing {
  using Item = NewJob;
  using Outcome = Result<Enqueued>;

  static constexpr bool kAddsWork = true;
  static constexpr auto kApply = enqueue_jobs;

  static const std::string& account_of(const NewJob& job) { return job.path.account; }
  static std::size_t payload_size(const NewJob& job) { return job.variable_bytes(); }
  static std::size_t job_count(const NewJob& /*job*/) { return 1; }

  static bool is_slowed_after_commit(const NewJob& /*job*/) { return false; }

  // The outbox sends a refused job again, and its later jobs must not have overtaken it.
  static bool is_sent_again(const NewJob& job) { return job.message.has_value(); }

  // A slice of several accounts waits in the first one's queue in the inbox.
  static std::string payer_of(std::span<const NewJob* const> slice, std::size_t /*bytes*/) {
    return account_of(*slice.front());
  }
};

struct Reporting {
  using Item = ParsedReport;
  using Outcome = Result<>;

  static constexpr bool kAddsWork = false;
  static constexpr auto kApply = apply_reports;

  static const std::string& account_of(const ParsedReport& report) {
    return report.token.job.account;
  }

  static std::size_t payload_size(const ParsedReport& report) {
    return std::visit([](const auto& action) { return size_of(action); }, report.action);
  }

  static std::size_t size_of(const auto& action) { return action.progress.size(); }

  static std::size_t size_of(const Complete& action) {
    std::size_t bytes = action.result.size();
    for (const NewJob& job : action.enqueue) {
      bytes += kBytesPerJob + job.variable_bytes();
    }
    return bytes;
  }

  static std::size_t job_count(const ParsedReport& report) {
    const auto* const complete = std::get_if<Complete>(&report.action);
    return 1 + (complete == nullptr ? 0 : complete->enqueue.size());
  }

  // While a move lags behind, a completion that adds jobs is slowed down as an enqueue is. But only
  // its reply waits, because the lease could expire meanwhile.
  static bool is_slowed_after_commit(const ParsedReport& report) { return job_count(report) > 1; }

  static bool is_sent_again(const ParsedReport& /*report*/) { return false; }

  // Ordinary reports wait in no account's queue, or a flood of enqueues would make that account's
  // leases expire. Heavy ones wait in that of the largest, so that they delay no other account.
  static std::string payer_of(std::span<const ParsedReport* const> slice, std::size_t bytes) {
    if (bytes <= kMaxUnmeteredBytes) {
      return {};
    }
    return account_of(*std::ranges::max(
        slice, {}, [](const ParsedReport* report) { return payload_size(*report); }));
  }
};

template <class Kind>
class BatchWriter {
 public:
  using Item = Kind::Item;
  using Outcome = Kind::Outcome;
  using Items = std::vector<const Item*>;
  using Slice = std::span<const Item* const>;

  BatchWriter(AccountRouter& router, const std::vector<Item>& items, ShardCache* shards)
      : router_(router),
        items_(items),
        shards_(shards),
        outcomes_(items.size()),
        lookup_(router.begin_lookup()) {}

  Task<Result<std::vector<Outcome>>> run() {
    Items pending;
    pending.reserve(items_.size());
    for (const Item& item : items_) {
      pending.push_back(&item);
    }

    while (!pending.empty()) {
      for (const auto& [tier, items] : by_tier(pending)) {
        co_await write(*tier, items);
      }

      pending = std::exchange(deferred_, {});
      deferred_accounts_.clear();
      if (pending.empty()) {
        break;
      }

      const AccountRouter::Refusals refusals = std::exchange(refusals_, {});
      if (refusals.empty()) {
        co_await router_.wait_for_moves();
      } else if (const Result<> refreshed = co_await router_.refresh_cache(refusals, lookup_);
                 !refreshed) {
        give_up(std::exchange(pending, {}), refreshed.error());
      }
    }

    for (const auto& [account, tier] : lagging_moves_) {
      co_await wait_for_dirty_log(*tier, account);
    }

    if (failure_ && !has_committed_) {
      co_return Failure(*failure_);
    }
    co_return std::move(outcomes_);
  }

 private:
  // What a tier did with a slice.
  struct Reply {
    Items served;
    Items deferred;
    Items held_back;                // Behind an item that a full backlog has refused.
    std::set<std::string> absent;   // Accounts not served here. Other deferred ones are throttled.
    std::set<std::string> lagging;  // Accounts whose move the reply is to wait for.
    std::vector<Outcome> outcomes;
    std::vector<ShardId> shards;  // Of the served items, if they are wanted.
  };

  std::vector<std::pair<CommitLoop*, Items>> by_tier(const Items& items) {
    std::vector<std::pair<CommitLoop*, Items>> parts;
    for (const Item* const item : items) {
      CommitLoop* const tier = &router_.guess(Kind::account_of(*item));
      auto part = std::ranges::find(parts, tier, &std::pair<CommitLoop*, Items>::first);
      if (part == parts.end()) {
        part = parts.emplace(part, tier, Items());
      }
      part->second.push_back(item);
    }
    return parts;
  }

  static Slice first_slice(Slice items) {
    std::size_t count = 0;
    std::size_t jobs = 0;
    std::size_t bytes = 0;
    for (; count < items.size() && jobs < kSliceJobs && bytes < kSlicePayloadBytes; ++count) {
      jobs += Kind::job_count(*items[count]);
      bytes += Kind::payload_size(*items[count]);
    }
    return items.first(count);
  }

  static StepOrigin origin_of(Slice slice) {
    StepOrigin origin;
    for (const Item* const item : slice) {
      origin.jobs += Kind::job_count(*item);
      origin.bytes += (Kind::kAddsWork ? kBytesPerJob : 0) + Kind::payload_size(*item);
    }
    origin.account = Kind::payer_of(slice, origin.bytes);
    return origin;
  }

  Task<> write(CommitLoop& tier, Slice items) {
    while (!items.empty()) {
      const Slice slice = first_slice(items);
      items = items.subspan(slice.size());

      const StepOrigin origin = origin_of(slice);
      if (!origin.account.empty()) {
        co_await tier.kv().throttle(origin.bytes);
      }

      const bool may_throttle = Kind::kAddsWork && router_.may_throttle(lookup_);
      Reply reply;
      const Result<> written = co_await tier.submit(
          [&](RoundState& round) { reply = apply(round, slice, may_throttle); }, origin);

      if (!written) {
        // Going on would break the order within a key.
        give_up(slice, written.error());
        give_up(items, {Code::kUnavailable, "an earlier item has failed"});
        for (const Item* const item : slice) {
          router_.forget(Kind::account_of(*item));
        }
        co_return;
      }
      record_reply(tier, std::move(reply));
    }
  }

  Reply apply(RoundState& round, Slice slice, bool may_throttle) const {
    if (round.is_shared()) {
      std::set<std::string> records{keys::repair_flag()};
      for (const Item* const item : slice) {
        records.insert(keys::account(Kind::account_of(*item)));
      }
      round.transaction().prefetch({records.begin(), records.end()});
    }

    Reply reply;
    for (const Item* const item : slice) {
      const std::string& account = Kind::account_of(*item);
      if (Kind::is_sent_again(*item) && full_accounts_.contains(account)) {
        reply.held_back.push_back(item);
        continue;
      }

      // Once an item has been deferred, the later ones of its account must not overtake it.
      const bool is_served =
          !deferred_accounts_.contains(account) &&
          (may_throttle ? round.accepts_new_jobs(account) : round.serves(account));
      (is_served ? reply.served : reply.deferred).push_back(item);
      if (!is_served && !round.serves(account)) {
        reply.absent.insert(account);
      }
      if (is_served && Kind::is_slowed_after_commit(*item) && !round.accepts_new_jobs(account)) {
        reply.lagging.insert(account);
      }
    }

    reply.outcomes = Kind::kApply(round, reply.served);
    if (shards_ != nullptr) {
      for (const Item* const item : reply.served) {
        reply.shards.push_back(round.record_of(Kind::account_of(*item)).shard);
      }
    }
    return reply;
  }

  void record_reply(CommitLoop& tier, Reply reply) {
    for (std::size_t index = 0; index < reply.served.size(); ++index) {
      const Item* const item = reply.served[index];
      Outcome& outcome = reply.outcomes[index];
      if (!outcome && outcome.error().code == Code::kResourceExhausted) {
        full_accounts_.try_emplace(Kind::account_of(*item), outcome.error());
      }
      outcome_of(item) = std::move(outcome);
      has_committed_ = true;
    }
    for (const Item* const item : reply.held_back) {
      outcome_of(item) = Failure(full_accounts_.at(Kind::account_of(*item)));
    }
    for (std::size_t index = 0; index < reply.shards.size(); ++index) {
      shards_->note(Kind::account_of(*reply.served[index]), reply.shards[index]);
    }
    for (const Item* const item : reply.deferred) {
      deferred_.push_back(item);
      deferred_accounts_.insert(Kind::account_of(*item));
    }
    for (const std::string& account : reply.absent) {
      refusals_.emplace(account, &tier);
    }
    for (const std::string& account : reply.lagging) {
      lagging_moves_.emplace(account, &tier);
    }
  }

  // Returns once the log has room, or the request has been slowed down for as long as it may be.
  Task<> wait_for_dirty_log(CommitLoop& tier, const std::string& account) {
    for (bool is_full = true; is_full && router_.may_throttle(lookup_);) {
      co_await router_.wait_for_moves();
      const Result<bool> read = co_await read_from<bool>(tier, [&](kv::Reader& reader) {
        return kv::load<AccountRecord>(reader, keys::account(account)).has_full_dirty_log();
      });
      is_full = read.value_or(false);
    }
  }

  void give_up(Slice items, const Error& error) {
    for (const Item* const item : items) {
      outcome_of(item) = Failure(error);
    }
    if (!failure_ || error.code == Code::kUnknown) {
      failure_ = error;
    }
  }

  Outcome& outcome_of(const Item* item) { return outcomes_[item - items_.data()]; }

  AccountRouter& router_;
  const std::vector<Item>& items_;
  ShardCache* const shards_;
  std::vector<Outcome> outcomes_;

  AccountRouter::Lookup lookup_;
  Items deferred_;
  std::set<std::string> deferred_accounts_;
  AccountRouter::Refusals refusals_;
  std::map<std::string, Error> full_accounts_;
  std::map<std::string, CommitLoop*> lagging_moves_;  // By account, with the tier that it leaves.

  bool has_committed_ = false;
  std::optional<Error> failure_;
};

}  // namespace

Task<Result<std::vector<Result<Enqueued>>>> write_batch(AccountRouter& router,
                                                        const std::vector<NewJob>& jobs,
                                                        ShardCache* shards) {
  BatchWriter<Enqueueing> writer(router, jobs, shards);
  co_return co_await writer.run();
}

Task<Result<std::vector<Result<>>>> write_batch(AccountRouter& router,
                                                const std::vector<ParsedReport>& reports,
                                                ShardCache* shards) {
  BatchWriter<Reporting> writer(router, reports, shards);
  co_return co_await writer.run();
}

}  // namespace levee::queue
