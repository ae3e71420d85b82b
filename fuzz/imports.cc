// The same input as for formats.cc, but from a file, which may be an archive, into a real node.
// Importing it a second time must add nothing.

#include <fstream>

#include "archive/importer.h"
#include "base/text.h"
#include "fuzz/targets.h"

namespace levee::fuzz {
namespace {

archive::ImportSummary import_file(const std::string& path, const archive::ReadOptions& options) {
  const archive::ImportObserver silent{
      .on_progress = [](const archive::TransferProgress&) {},
      .on_note = [](const std::string&, const std::string&) {},
  };

  archive::ImportSummary summary;
  const Result<> done =
      archive::import_files({&path, 1}, {node(), options, false, silent, summary});
  LEVEE_CHECK(done || done.error().message.contains("would have no effect"));
  return summary;
}

}  // namespace

void fuzz_imports(std::string_view input) {
  const auto [name, contents] = cut_at(input, '\n');

  // The fuzzer chooses only among these, so that it writes nowhere else.
  constexpr std::array kNames = {"x.jsonl", "x.csv", "x.zip", "2024-01-31.json", "messages.json"};
  const auto known = std::ranges::find(kNames, name);
  const std::string path = scratch_folder() / (known == kNames.end() ? "x.json" : *known);
  std::ofstream(path, std::ios::binary) << contents;

  // A file takes only the flags that it needs.
  const archive::ReadOptions with_flags{
      .channel = "c", .author = "a", .timezone = absl::UTCTimeZone()};
  for (const archive::ReadOptions& options :
       {archive::ReadOptions(), {.channel = "c"}, with_flags}) {
    import_file(path, options);
    LEVEE_CHECK(import_file(path, options).added == 0);
  }
}

}  // namespace levee::fuzz
