#include "queue/format/upgrade.h"

#include <array>

#include "kv/codec.h"
#include "queue/format/format_1.h"
#include "queue/storage/keys.h"

namespace levee::queue {
namespace {

// Add a step for every change that an older Levee could misread, even a field that is only added.
// Such a step has nothing to rewrite, and returns nothing at once.
constexpr std::array<UpgradeStep, 1> kUpgradeSteps = {
    &add_field_counts,
};

// Every Levee must be able to read this, so it never gains a field.
struct FormatRecord {
  std::size_t version = 1;            // Format 1 has no such record.
  std::optional<std::string> cursor;  // While the step to `version` is under way.

  auto fields(this auto& self) { return std::tie(self.version, self.cursor); }
  bool operator==(const FormatRecord&) const = default;
};

FormatRecord format_after(std::span<const UpgradeStep> steps) {
  return {.version = steps.size() + 1};
}

// None if it is missing or damaged.
std::optional<FormatRecord> stored_format(kv::Reader& reader) {
  const auto format = kv::try_load<FormatRecord>(reader, keys::format());
  return format && format->version > 1 ? format : std::nullopt;
}

// A database without the record is in format 1, or is empty, or has lost it. To upgrade one that
// has lost it would convert its records twice, so the records themselves decide.
FormatRecord find_format(kv::Reader& reader, const FormatRecord& latest) {
  if (const std::optional<FormatRecord> stored = stored_format(reader)) {
    return *stored;
  }
  return has_format_1_records(reader) ? FormatRecord() : latest;
}

// Returns whether the database was already up to date.
Result<bool> upgrade_some(kv::Transaction& transaction, const UpgradeOptions& options) {
  const FormatRecord latest = format_after(options.steps);
  FormatRecord format = find_format(transaction, latest);

  if (format.version > latest.version) {
    return fail(Code::kFailedPrecondition,
                "the job queue has record format {}, and this Levee reads up to format {}: use a "
                "newer Levee",
                format.version, latest.version);
  }
  if (format == latest) {
    if (!stored_format(transaction) &&
        !transaction.scan(keys::all(), 1, kv::Isolation::kSnapshot).empty()) {
      kv::store(transaction, keys::format(), latest);
    }
    return true;
  }

  if (!format.cursor) {
    format = {.version = format.version + 1, .cursor = ""};
    options.on_step(format.version);
  }
  format.cursor =
      options.steps[format.version - 2](transaction, *format.cursor, options.step_bytes);
  kv::store(transaction, keys::format(), format);
  return false;
}

}  // namespace

std::span<const UpgradeStep> upgrade_steps() {
  return kUpgradeSteps;
}

Task<Result<>> upgrade_records(kv::Kv& kv, UpgradeOptions options) {
  Result<bool> is_done = false;
  while (!LEVEE_CO_TRY(is_done)) {
    LEVEE_CO_TRY(co_await kv.transact(
        [&](kv::Transaction& transaction) { is_done = upgrade_some(transaction, options); }));
  }
  co_return Result<>();
}

bool needs_upgrade(kv::Reader& reader) {
  const FormatRecord latest = format_after(kUpgradeSteps);
  return find_format(reader, latest) != latest;
}

void record_format(kv::Transaction& transaction) {
  kv::store(transaction, keys::format(), format_after(kUpgradeSteps));
}

void check_not_superseded(kv::Reader& reader) {
  const std::size_t version = stored_format(reader).value_or(FormatRecord()).version;
  if (version > format_after(kUpgradeSteps).version) {
    throw kv::Abort(fmt::format(
        "a newer Levee has upgraded the job queue to record format {}: upgrade this server",
        version));
  }
}

}  // namespace levee::queue
