#include "archive/importer.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/progress_bar.h"
#include "cli/table_import.h"
#include "cli/target.h"

namespace levee::cli {
namespace {

void print_summary(const archive::ImportSummary& summary, bool as_json) {
  constexpr std::string_view kJson =
      R"({{"read":{},"added":{},"already_there":{},"deleted":{},"refused":{}}})";
  constexpr std::string_view kText =
      "read {}: {} added, {} already there, {} left deleted, {} refused";

  fmt::print(fmt::runtime(as_json ? kJson : kText), summary.read(), summary.added,
             summary.already_there, summary.deleted, summary.refused);
  fmt::print("\n");
}

struct ImportOptions {
  Flags flags() {
    return Flags{required(
               "PATH", &paths,
               "JSON Lines: plain, gzip or zstd; - is standard input; or cql://HOST/KEYSPACE")} +
           table.flags() + target.flags();
  }

  Result<> run() const {
    const auto client = LEVEE_TRY(target.connect(Target::MissingStore::kCreate));

    archive::ImportSummary summary;
    std::size_t unfinished = 0;
    for (const std::string& path : paths) {
      unfinished += import_one(path, *client, summary) ? 0 : 1;
    }
    print_summary(summary, target.json);

    if (unfinished > 0) {
      return invalid("{} of {} sources were not imported in full; importing again is safe",
                     unfinished, paths.size());
    }
    if (summary.refused > 0) {
      return invalid("{} of {} records were refused; the rest were kept", summary.refused,
                     summary.read());
    }
    return {};
  }

  bool import_one(const std::string& path, client::Client& client,
                  archive::ImportSummary& summary) const {
    const bool is_table = path.starts_with("cql://");
    const std::string name = is_table      ? "the table"
                             : path == "-" ? "standard input"
                                           : printable(path);
    ProgressBar bar;
    const archive::ImportObserver observer{
        .progressed = [&](const archive::Progress& progress) { bar.show(progress); },
        .refused =
            [&](const std::string& place, const Error& cause) {
              bar.clear();
              fmt::print(stderr, "{}: {}: {}\n", name, printable(place), printable(cause.message));
            },
    };

    const Result<> result = is_table ? table.run(path, client, observer, summary)
                                     : archive::import_file(path, client, observer, summary);
    if (!result) {
      bar.clear();
      fmt::print(stderr, "{}: {}\n", name, printable(result.error().message));
    }
    return result.has_value();
  }

  Target target;
  TableImport table;
  std::vector<std::string> paths;
};

}  // namespace

Command import_command() {
  return make_command<ImportOptions>("import", "Add the messages in files; safe to repeat");
}

}  // namespace levee::cli
