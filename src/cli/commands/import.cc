
#include "archive/importer.h"
#include "base/file.h"
#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/import/read_flags.h"
#include "cli/import/table_import.h"
#include "cli/output/progress_bar.h"
#include "cli/request/target.h"
#include "server/local_client.h"

namespace levee::cli {
namespace {

void print_summary(const archive::ImportSummary& summary, bool is_dry_run, bool as_json) {
  if (as_json) {
    fmt::print(R"({{"read":{},"added":{},"already_there":{},"deleted":{},"refused":{},)"
               R"("completed":{},"chat_records":{},"chat_skipped":{},)"
               R"("skipped_files":{},"failed_files":{},"dry_run":{}}})"
               "\n",
               summary.read(), summary.added, summary.already_there, summary.deleted,
               summary.refused, summary.completed, summary.chat_records, summary.chat_skipped,
               summary.skipped_files, summary.failed_files, is_dry_run);
    return;
  }

  fmt::print("read {}: {} added, {} already there, {} left deleted, {} refused\n", summary.read(),
             summary.added, summary.already_there, summary.deleted, summary.refused);
  if (summary.completed > 0) {
    fmt::print("already there without text, and completed: {}\n", summary.completed);
  }
  if (summary.chat_records + summary.chat_skipped > 0) {
    fmt::print("chat records (reactions, pins, members, channel metadata): {} taken, {} skipped\n",
               summary.chat_records, summary.chat_skipped);
  }
  if (summary.skipped_files > 0) {
    fmt::print("other files skipped: {}\n", summary.skipped_files);
  }
  if (is_dry_run) {
    fmt::print("this was a dry run: nothing was written\n");
  }
}

bool is_table_url(const std::string& path) {
  return path.starts_with("cql://");
}

struct ImportOptions {
  Flags flags() {
    const Flags own = {
        required("PATH", &paths,
                 "A file, folder or archive from Slack, Discord, Telegram or Levee; CSV or TSV; - "
                 "for standard input; or cql://HOST/KEYSPACE"),
        {"--dry-run", &is_dry_run, "Print the summary, and write nothing"},
    };
    return own + reading.flags() + table.flags() + target.flags();
  }

  Result<> run() const {
    const archive::ReadOptions options = LEVEE_TRY(reading.to_options());
    LEVEE_TRY(std::ranges::all_of(paths, is_table_url) ? reading.check_none_is_for_files()
                                                       : Result<>());
    LEVEE_TRY(std::ranges::none_of(paths, is_table_url) ? table.check_none_is_given()
                                                        : table.check(is_dry_run));

    std::error_code ignored;
    const bool would_create_store =
        target.data && (!std::filesystem::exists(*target.data, ignored) ||
                        std::filesystem::is_empty(*target.data, ignored));
    return is_dry_run && would_create_store ? import_into_scratch(options)
                                            : import_into(target, options);
  }

  // An empty store stands in for the one that a dry run must not create.
  Result<> import_into_scratch(const archive::ReadOptions& options) const {
    const ScratchFolder folder = LEVEE_TRY(ScratchFolder::create("levee-dry-run"));
    Target scratch = target;
    scratch.data = folder.path();
    return import_into(scratch, options);
  }

  Result<> import_into(const Target& store, const archive::ReadOptions& options) const {
    // The import of a table records checkpoints, so each of its batches must be durable.
    const bool is_bulk = store.data && std::ranges::none_of(paths, is_table_url);
    const auto client = LEVEE_TRY(is_bulk ? server::open_bulk_client(*store.data)
                                          : store.connect(Target::MissingStore::kCreate));

    ProgressBar bar;
    const archive::ImportObserver observer{
        .on_progress = [&](const archive::TransferProgress& progress) { bar.show(progress); },
        .on_note =
            [&](const std::string& place, const std::string& text) {
              bar.clear();
              fmt::print(stderr, "{}: {}\n", printable(place), printable(text));
            },
    };

    archive::ImportSummary summary;
    const Result<> imported = import_all({*client, options, is_dry_run, observer, summary});
    const Result<> flushed = client->flush();
    bar.clear();

    // Without the flush, the summary would count messages that aren't durable.
    if (!flushed) {
      return fail(flushed.error().code, "{}; the import is not complete, and is safe to repeat",
                  flushed.error().message);
    }
    print_summary(summary, is_dry_run, target.json);
    if (!imported) {
      return bad_data(imported.error());
    }

    if (summary.failed_files > 0) {
      return fail(Code::kFailedPrecondition, "{} {} not imported in full; importing again is safe",
                  summary.failed_files, summary.failed_files == 1 ? "source was" : "sources were");
    }
    if (summary.refused > 0) {
      return fail(Code::kFailedPrecondition, "{} of {} records were refused{}", summary.refused,
                  summary.read(), is_dry_run ? "" : "; the rest were kept");
    }
    return {};
  }

  Result<> import_all(const archive::ImportRun& import) const {
    std::vector<std::string> files;
    for (const std::string& path : paths) {
      if (!is_table_url(path)) {
        files.push_back(path);
      } else if (const Result<> adopted = table.run(path, import); !adopted) {
        import.fail_file("the table", adopted.error());
      }
    }
    return files.empty() ? Result<>() : archive::import_files(files, import);
  }

  Target target;
  ReadFlags reading;
  TableImport table;
  std::vector<std::string> paths;
  bool is_dry_run = false;
};

}  // namespace

Command import_command() {
  return make_command<ImportOptions>("import", "Add the messages in files; safe to repeat");
}

}  // namespace levee::cli
