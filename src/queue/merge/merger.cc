#include "queue/merge/merger.h"

#include "queue/merge/adoption.h"
#include "queue/routing/account_reads.h"
#include "queue/routing/settings_edits.h"

namespace levee::queue {
namespace {

// These return `own` with its gaps filled from `sent`. A pause on either side wins.

EnvironmentSettings filled(const EnvironmentSettings& own, const EnvironmentSettings& sent) {
  return own.weight ? own : sent;
}

AccountSettings filled(const AccountSettings& own, const AccountSettings& sent) {
  return {.weight = own.weight ? own.weight : sent.weight,
          .concurrency = own.concurrency ? own.concurrency : sent.concurrency,
          .paused = own.paused || sent.paused,
          .max_backlog = own.max_backlog ? own.max_backlog : sent.max_backlog};
}

JobLimits filled(const JobLimits& own, const JobLimits& sent) {
  return {.concurrency = own.concurrency ? own.concurrency : sent.concurrency,
          .rate = own.rate ? own.rate : sent.rate};
}

FunctionSettings filled(const FunctionSettings& own, const FunctionSettings& sent) {
  return FunctionDefaults{.defaults = sent}.applied_to(own);
}

FunctionDefaults filled(const FunctionDefaults& own, const FunctionDefaults& sent) {
  return {.defaults = filled(own.defaults, sent.defaults),
          .paused = own.paused || sent.paused,
          .shared_limits = filled(own.shared_limits, sent.shared_limits)};
}

template <class Settings, class Choose>
Edit<Settings> edit_with(const Settings& sent, Choose choose) {
  return [&sent, choose](Settings& current) {
    current = choose(current, sent);
    return Result<>();
  };
}

}  // namespace

template <class Choose>
Task<Result<>> Merger::edit_settings(const MergeBatch& batch, Choose choose) {
  for (const auto& each : batch.defaults) {
    LEVEE_CO_TRY(co_await edit_defaults(router_, each.function, edit_with(each.settings, choose)));
  }
  if (batch.settings != AccountSettings()) {
    LEVEE_CO_TRY(co_await edit_account(router_, batch.account, edit_with(batch.settings, choose)));
  }
  for (const auto& each : batch.environments) {
    LEVEE_CO_TRY(co_await edit_environment(router_, batch.account, each.environment,
                                           edit_with(each.settings, choose)));
  }
  for (const auto& each : batch.functions) {
    LEVEE_CO_TRY(co_await edit_function(router_, {batch.account, each.environment, each.function},
                                        edit_with(each.settings, choose)));
  }
  co_return Result<>();
}

Task<Result<std::int64_t>> Merger::send_everything(SendBatch send, std::stop_token stop) {
  Pass pass{std::move(send), std::move(stop)};

  is_sending_ = true;
  const Result<> result = co_await send_all(pass);
  is_sending_ = false;

  LEVEE_CO_TRY(result);
  co_return pass.sent;
}

Task<Result<>> Merger::send_all(Pass& pass) {
  LEVEE_CO_TRY(co_await send_source(pass, "", defaults_source()));

  AccountQuery query;
  do {
    const Page<Account> page = LEVEE_CO_TRY(co_await read_accounts(router_, query));
    for (const Account& account : page.items) {
      LEVEE_CO_TRY(co_await send_account(pass, account.id));
    }
    query.page.cursor = page.cursor;
  } while (!query.page.cursor.empty());
  co_return Result<>();
}

Task<Result<>> Merger::send_account(Pass& pass, const std::string& account) {
  LEVEE_CO_TRY(co_await repeat(pass, account, [&](RoundState& round, std::string& /*cursor*/) {
    return settle_some_dependents(round, account);
  }));
  for (MergeSource& source : sources_of(account)) {
    LEVEE_CO_TRY(co_await send_source(pass, account, std::move(source)));
  }
  co_return co_await repeat(pass, account, [&](RoundState& round, std::string& cursor) {
    return erase_some_edges(round, account, cursor);
  });
}

Task<Result<>> Merger::repeat(Pass& pass, const std::string& account, Piece piece) {
  std::string cursor;
  for (bool has_more = true; has_more;) {
    if (pass.stop.stop_requested()) {
      co_return fail(Code::kUnavailable, "the merge was stopped");
    }

    // A step may run more than once.
    const std::string from = cursor;
    LEVEE_CO_TRY(co_await router_.write(account, [&](RoundState& round) {
      cursor = from;
      has_more = piece(round, cursor);
    }));
  }
  co_return Result<>();
}

Task<Result<>> Merger::send_source(Pass& pass, const std::string& account, MergeSource source) {
  const auto cleared = []<class Settings>(const Settings&, const Settings&) { return Settings(); };

  while (!source.is_done()) {
    if (pass.stop.stop_requested()) {
      co_return fail(Code::kUnavailable, "the merge was stopped");
    }

    // A query may run more than once.
    MergeBatch batch;
    const kv::KeyRange unread = source.rest;
    const kv::Kv::Query query = [&](kv::Reader& reader) {
      batch = {.account = account};
      source.rest = unread;
      source.read(reader, source.rest, batch);
    };
    LEVEE_CO_TRY(co_await (account.empty() ? router_.tiers().default_tier().kv().read(query)
                                           : router_.read(account, query)));
    if (batch.size() == 0) {
      continue;
    }

    LEVEE_CO_TRY(co_await pass.send(kv::encode(batch)));
    LEVEE_CO_TRY(co_await edit_settings(batch, cleared));
    if (!batch.jobs.empty() || !batch.schedules.empty()) {
      LEVEE_CO_TRY(
          co_await router_.write(account, [&](RoundState& round) { erase_sent(round, batch); }));
    }
    pass.sent += static_cast<std::int64_t>(batch.size());
  }
  co_return Result<>();
}

Task<Result<>> Merger::receive(std::string_view bytes) {
  // Two queues that sent each other a job at once would each consider it delivered, and erase it.
  if (is_sending_) {
    co_return fail(Code::kUnavailable, "this queue is sending its own jobs away");
  }

  std::optional<MergeBatch> batch = kv::try_decode<MergeBatch>(bytes);
  if (!batch) {
    co_return invalid("batch isn't one that this release of Levee makes");
  }
  LEVEE_CO_TRY(validate_received(*batch));

  const auto fill_gaps = [](const auto& current, const auto& sent) {
    return filled(current, sent);
  };
  LEVEE_CO_TRY(co_await edit_settings(*batch, fill_gaps));
  if (batch->jobs.empty() && batch->schedules.empty()) {
    co_return Result<>();
  }

  co_return co_await router_.write(batch->account,
                                   [&](RoundState& round) { adopt(round, *batch); });
}

}  // namespace levee::queue
