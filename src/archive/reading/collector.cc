#include "archive/reading/collector.h"

#include "archive/files/file_names.h"
#include "archive/files/unpacker.h"
#include "archive/formats/any_format.h"
#include "archive/reading/export_folders.h"
#include "archive/reading/file_reports.h"
#include "archive/slack/channel_names.h"
#include "archive/slack/record.h"
#include "archive/text/ascii.h"
#include "archive/text/encoding.h"
#include "archive/text/read_errors.h"

namespace levee::archive {
namespace {

namespace fs = std::filesystem;

// Without a slash at its end.
fs::path absolute_path(const fs::path& path) {
  std::error_code ignored;
  const fs::path normal = fs::absolute(path, ignored).lexically_normal();
  return normal.has_filename() ? normal : normal.parent_path();
}

class Collector {
 public:
  Collector(const ImportRun& run, Staging& staging)
      : run_(run), staging_(staging), reports_(run, staging) {}

  Result<> read_path(const std::string& path) {
    top_ = absolute_path(path);

    std::error_code ignored;
    const bool is_folder = path != "-" && fs::is_directory(path, ignored);
    LEVEE_TRY(is_folder ? read_folder(path) : read_named_file(path));
    return reports_.publish(path, is_folder);
  }

  Result<> finish() {
    LEVEE_TRY(pending_.packages.finish(run_.options, staging_,
                                       [this](std::uint64_t file, const Error& cause) {
                                         run_.fail_file(staging_.name_of(file), cause);
                                       }));

    LEVEE_TRY(read_outer_indexes());
    const auto channels = pending_.workspaces.identify_channels(staging_);
    const auto names = LEVEE_TRY(slack::choose_channel_names(channels, run_, staging_));
    if (const std::uint64_t entries = LEVEE_TRY(pending_.workspaces.finish(names, staging_))) {
      run_.note("Slack's log of edits and deletions",
                fmt::format("{} read, and not counted as messages. They change only what this "
                            "import adds, and no message that is already stored",
                            entries));
    }
    return staging_.publish_reports();
  }

 private:
  Result<> read_named_file(const std::string& path) {
    std::error_code error;
    done_bytes_ = 0;
    total_bytes_ = fs::file_size(path, error);
    total_bytes_ = error ? 0 : total_bytes_;
    return read_from_disk(on_disk(path, /*is_named=*/true), path);
  }

  Result<> read_folder(const std::string& folder) {
    std::map<fs::path, std::uint64_t> sizes;
    list(folder, folder, sizes);

    done_bytes_ = 0;
    total_bytes_ = 0;
    for (const auto& [path, size] : sizes) {
      total_bytes_ += size;
    }

    for (const auto& [path, size] : sizes) {
      LEVEE_TRY(read_from_disk(on_disk(path), path));
      done_bytes_ += size;
    }
    return {};
  }

  // The user didn't name these files, so nothing is reported about them.
  Result<> read_outer_indexes() {
    std::vector<std::string_view> names(slack::kUserIndexes.begin(), slack::kUserIndexes.end());
    names.insert(names.end(), slack::kChannelIndexes.begin(), slack::kChannelIndexes.end());

    const std::uint64_t first = staging_.file_count();
    for (const fs::path& folder : std::set(pending_.workspaces.outer_folders())) {
      for (const std::string_view name : names) {
        LEVEE_TRY(read_from_disk(on_disk(folder / name), folder / name));
      }
    }

    // If one of them turns out to hold messages, those aren't imported either.
    for (std::uint64_t file = first; file < staging_.file_count(); ++file) {
      staging_.state_of(file).is_discarded |= staging_.state_of(file).product != Product::kUnknown;
    }
    return {};
  }

  // Links to folders are not followed, since they can lead in a circle.
  void list(const fs::path& top, const fs::path& folder, std::map<fs::path, std::uint64_t>& sizes) {
    std::error_code error;
    for (fs::directory_iterator entry(folder, error), end; entry != end; entry.increment(error)) {
      const fs::path& path = entry->path();

      std::error_code ignored;
      if (fs::is_directory(entry->symlink_status(ignored))) {
        list(top, path, sizes);
      } else if (!is_worth_opening(path)) {
        reports_.count_skipped();
      } else if (is_attachment(path.lexically_relative(top))) {
        reports_.skip_attachment(on_disk(path));
      } else if (entry->is_regular_file(ignored)) {
        sizes[path] = entry->file_size(ignored);
      } else {
        reports_.skip(on_disk(path), "it is not a plain file");
      }
    }

    if (error) {
      run_.fail_file(folder, invalid("can't read it: {}", error.message()).error());
    }
  }

  FoundFile on_disk(const std::string& path, bool is_named = false) const {
    const fs::path absolute = absolute_path(path);
    return {.name = path == "-" ? "standard input" : path,
            .path = uncompressed_name(absolute),
            .top = top_,
            .folder = absolute.parent_path().filename(),
            .is_named = is_named};
  }

  Result<> read_from_disk(const FoundFile& file, const std::string& path) {
    if (is_named_as_workbook(file.path)) {
      reports_.add(file, unrecognised("{}", kIsWorkbook));
      return {};
    }

    Result<Unpacker> unpacker = Unpacker::open(path, run_.options.max_expansion);
    if (!unpacker) {
      reports_.add(file, Failure(unpacker.error()));
      return {};
    }

    const FileReports::Checkpoint start = reports_.checkpoint();
    Result<> unpacked = unpack(*unpacker, file);
    if (unpacked || unpacked.error().code == Code::kUnavailable) {
      return unpacked;
    }

    // One checksum at the end covers all of a compressed file. Without it, any byte may be wrong.
    if (unpacker->is_compressed() || unpacked.error().code != Code::kInvalidArgument) {
      reports_.roll_back_to(start);
    }
    reports_.add(file, unpacked);
    return {};
  }

  Result<> unpack(Unpacker& unpacker, const FoundFile& outer) {
    bool is_empty = true;
    while (const std::optional<std::string> inner = LEVEE_TRY(unpacker.next_file())) {
      is_empty = false;
      LEVEE_TRY(inner->empty() ? read_file(unpacker, outer) : read_member(unpacker, outer, *inner));
    }

    if (is_empty) {
      reports_.add_empty(outer);
    }
    return {};
  }

  Result<> read_member(Unpacker& unpacker, const FoundFile& outer, const std::string& name) {
    const fs::path inner = fs::path(name).relative_path().lexically_normal();
    const FoundFile member{.name = fmt::format("{}: {}", outer.name, name),
                           .path = (fs::path(outer.path) / inner).lexically_normal(),
                           .top = outer.path,
                           .folder = inner.parent_path().filename()};

    // Excel's workbook is a zip, whatever it is called.
    if (inner.parent_path() == "xl" && inner.stem() == "workbook") {
      return unrecognised("{}", kIsWorkbook);
    }

    if (!is_worth_opening(inner)) {
      reports_.count_skipped();
    } else if (is_attachment(inner)) {
      reports_.skip_attachment(member);
    } else if (is_named_as_workbook(inner)) {
      reports_.skip(member, kIsWorkbook);
    } else if (!is_named_as_text(inner)) {
      reports_.skip(member, "what is packed within an archive is not opened");
    } else {
      return read_file(unpacker, member);
    }
    return {};
  }

  // Fails only with an error that ends the reading of the whole archive.
  Result<> read_file(Unpacker& unpacker, const FoundFile& file) {
    BufferedInput input([&] {
      show_progress(unpacker);
      return unpacker.read();
    });

    // The JSON that a folder holds was written by a program, and so in UTF-8.
    const bool takes_encoding = file.is_named || !is_named_as_json(file.path);
    const bool is_decoded = LEVEE_TRY(decode(input, takes_encoding ? run_.options.encoding : ""));

    const std::string_view start = input.peek(kMaxRecordBytes);
    if (start.size() < kMaxRecordBytes && !input.read_error() &&
        (is_blank(start) || trim(start) == kByteOrderMark)) {
      reports_.add_empty(file);
      return {};
    }

    const SourceFile source{.number = staging_.begin_file(file.name),
                            .path = file.path,
                            .top = file.top,
                            .folder = file.folder,
                            .is_named = file.is_named,
                            .options = run_.options,
                            .sink = staging_};
    if (takes_encoding && is_decoded) {
      source.state().use(ReadFlag::kEncoding);
    }

    Result<> read = read_any_format(input, source, pending_);
    const std::optional<Code> code = read ? std::nullopt : std::optional(read.error().code);
    if (code == Code::kUnavailable || code == Code::kResourceExhausted) {
      return read;
    }
    if (code == Code::kNotFound && input.read_error()) {
      read = Failure(*input.read_error());
    }

    // A reader that gave up may have met damage, which only the checksum at the end can show.
    if (code != Code::kNotFound || file.is_named || input.read_error()) {
      if (Result<> verified = unpacker.verify_file(); !verified) {
        if (unpacker.is_compressed() || verified.error().code == Code::kResourceExhausted) {
          return verified;
        }
        source.state().is_discarded = true;
        read = verified;
      }
    }

    reports_.add(file, read, source.number);
    return {};
  }

  void show_progress(const Unpacker& unpacker) const {
    const double done = done_bytes_ + unpacker.position();
    run_.observer.on_progress(
        {"reading", staging_.record_count(),
         total_bytes_ > 0 ? std::optional(done / total_bytes_) : std::nullopt});
  }

  const ImportRun& run_;
  Staging& staging_;
  FileReports reports_;
  PendingExports pending_;

  // Of the current path.
  fs::path top_;
  std::uint64_t total_bytes_ = 0;  // 0 if unknown.
  std::uint64_t done_bytes_ = 0;
};

}  // namespace

Result<> collect(std::span<const std::string> paths, const ImportRun& run, Staging& staging) {
  Collector collector(run, staging);
  for (const std::string& path : paths) {
    LEVEE_TRY(collector.read_path(path));
  }
  return collector.finish();
}

}  // namespace levee::archive
