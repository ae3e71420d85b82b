#include "archive/importer.h"

#include "archive/channels/accounts.h"
#include "archive/reading/collector.h"
#include "archive/tables/table_columns.h"
#include "archive/writing/chat_writer.h"
#include "archive/writing/import_batcher.h"
#include "archive/writing/import_calls.h"
#include "archive/writing/reply_linker.h"
#include "wire/json_reader.h"
#include "wire/message_requests.h"

namespace levee::archive {
namespace {

using messages::ImportOutcome;
using messages::ImportResult;

void count_outcome(const messages::Imported& imported, ImportSummary& summary) {
  summary.added += imported.outcome == ImportOutcome::kAdded;
  summary.already_there += imported.outcome == ImportOutcome::kAlreadyThere;
  summary.deleted += imported.outcome == ImportOutcome::kDeleted;
  summary.completed += imported.is_completed;
}

// Stages the items that came with a message, now that the store has said which ID it has. Those
// about a message that wasn't stored are dropped with it.
Result<> stage_chat_of(const StagedRecord& staged, const ImportResult& result, Staging& staging) {
  const bool is_stored =
      result && result->id != kIdOfRepeat && result->outcome != ImportOutcome::kDeleted;

  for (ChatItem item : staged.chat) {
    if (!is_stored && !item.record.has_member()) {
      continue;
    }

    item.record.set_channel_id(staged.channel);
    if (item.record.has_reaction()) {
      item.record.mutable_reaction()->set_id(number(result->id));
      item.may_be_counted = result->outcome == ImportOutcome::kAlreadyThere;
    } else if (item.record.has_pin()) {
      item.record.mutable_pin()->set_id(number(result->id));
    }
    LEVEE_TRY(staging.add_chat(staged.location, std::move(item)));
  }
  return {};
}

// A user who gives a flag expects it to have an effect. If it has none, the import isn't the one
// that they meant.
Result<> check_flags_were_used(const Staging& staging, const ReadOptions& options) {
  struct GivenFlag {
    ReadFlag flag;
    bool is_given;
    std::string_view name;
    std::string_view reason;
  };

  const std::initializer_list<GivenFlag> flags = {
      {ReadFlag::kChannel, !options.channel.empty(), "--channel",
       "the files name their own channels, which --account NAME would call NAME/channel"},
      {ReadFlag::kAuthor, !options.author.empty(), "--author", "every message has an author"},
      {ReadFlag::kTimezone, options.timezone.has_value(), "--timezone", "no time lacks a zone"},
      {ReadFlag::kDateOrder, options.date_order.has_value(), "--date-order",
       "no date leaves its order open"},
      {ReadFlag::kMap, !options.columns.empty(), "--map", "no file is a table"},
      {ReadFlag::kQuoting, options.quoting.has_value(), "--quoting", "no file is a table"},
      {ReadFlag::kEncoding, !options.encoding.empty(), "--encoding",
       "each file has a byte-order mark, or is an export's JSON"},
  };

  for (const GivenFlag& each : flags) {
    if (each.is_given && !staging.has_used(each.flag)) {
      return invalid("{} would have no effect, so nothing was imported: {}", each.name,
                     each.reason);
    }
  }
  return {};
}

}  // namespace

Result<> import_files(std::span<const std::string> paths, const ImportRun& run) {
  LEVEE_TRY(TableColumns::check_fields(run.options.columns));

  // An empty batch detects an unreachable server now, and not after every file has been read.
  LEVEE_TRY(send_batch(run.client, {}));

  Staging staging(run);
  LEVEE_TRY(collect(paths, run, staging));

  // A flag may have been meant for a file that failed.
  if (staging.has_records() && run.summary.failed_files == 0) {
    LEVEE_TRY(check_flags_were_used(staging, run.options));
  }

  std::uint64_t answered = 0;
  ImportBatcher batcher(
      run.client, run.is_dry_run, [&](const StagedRecord& staged, const ImportResult& result) {
        if (result) {
          count_outcome(*result, run.summary);
        } else {
          run.refuse(staging.describe(staged.location), result.error());
        }

        if (++answered % kProgressEvery == 0) {
          run.observer.on_progress({run.is_dry_run ? "comparing" : "writing", answered,
                                    1.0 * answered / staging.record_count()});
        }
        return stage_chat_of(staged, result, staging);
      });

  LEVEE_TRY(drain_with_replies(
      staging, run, [&](StagedRecord&& staged) { return batcher.add(std::move(staged)); }));
  LEVEE_TRY(batcher.flush());
  return write_chat(staging, run);
}

Result<> import_rows(std::span<const messages::ForeignTable::Row> rows, const ImportRun& run) {
  const auto refuse = [&](const std::string& location, const Error& cause) {
    run.refuse("the table: " + location, cause);
  };

  v1::ImportMessagesRequest batch;
  batch.set_dry_run(run.is_dry_run);
  std::vector<const std::string*> locations;
  for (const messages::ForeignTable::Row& row : rows) {
    v1::ImportedMessage message;
    const Result<> read = wire::read_json(row.json, message);
    if (!message.channel_id().empty()) {
      message.set_channel_id(in_account(run.options.account, message.channel_id()));
    }

    if (!read) {
      refuse(row.key, read.error());
    } else if (const Result<messages::Import> checked = wire::to_import(message); !checked) {
      refuse(row.key, checked.error());
    } else {
      *batch.add_messages() = std::move(message);
      locations.push_back(&row.key);
    }
  }

  const std::vector<ImportResult> results = LEVEE_TRY(send_batch(run.client, batch));
  for (std::size_t index = 0; index < results.size(); ++index) {
    if (results[index]) {
      count_outcome(*results[index], run.summary);
    } else {
      refuse(*locations.at(index), results[index].error());
    }
  }
  return {};
}

}  // namespace levee::archive
