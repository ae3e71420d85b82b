#include "cli/output/erasure_status.h"

#include <fmt/ranges.h>

#include "base/text.h"
#include "cli/output/units.h"
#include "messages/snowflake.h"
#include "wire/schema.h"

namespace levee::cli {
namespace {

constexpr std::string_view kErasureRow = "{:<19}  {:<24}  {:<9}  {:>10}  {:>8}  {}\n";
constexpr std::size_t kShownDigestDigits = 12;

template <class Enum>
std::string name_of_value(Enum value) {
  const auto* known = google::protobuf::GetEnumDescriptor<Enum>()->FindValueByNumber(value);
  return known == nullptr ? "unknown" : std::string(wire::json_name(*known));
}

std::string subject_of(const v1::Erasure& erasure) {
  if (erasure.has_channel()) {
    return "channel " + printable(erasure.channel());
  }
  if (!erasure.has_user_sha256()) {
    return "account " + printable(erasure.account());
  }

  const std::string user = erasure.has_user()
                               ? erasure.user()
                               : "sha256:" + erasure.user_sha256().substr(0, kShownDigestDigits);
  return printable("user " + user +
                   (erasure.has_account() ? " in account " + erasure.account() : ""));
}

void print_unreached(const v1::Unreached& place) {
  const std::string kind = name_of_value(place.kind());
  fmt::print("not reached ({}){}{}\n", kind, place.location().empty() ? "" : ": ",
             printable(place.location()));
  if (!place.backups().empty()) {
    fmt::print("  backups: {}\n", fmt::join(place.backups(), ", "));
  }
  if (!place.detail().empty()) {
    fmt::print("  {}\n", printable(place.detail()));
  }
  if (place.has_command()) {
    fmt::print("  to remove it: {}\n", printable(place.command()));
  }
}

}  // namespace

std::string state_of(const v1::Erasure& erasure) {
  return name_of_value(erasure.state());
}

std::string describe_removed(const v1::ErasureCounts& counts) {
  std::vector<std::string> parts;
  if (counts.messages() > 0) {
    parts.push_back(fmt::format("{} in {}", format_count(counts.messages(), "message"),
                                format_count(counts.channels(), "channel")));
  }

  const auto add = [&](std::uint64_t count, std::string_view noun) {
    if (count > 0) {
      parts.push_back(format_count(count, noun));
    }
  };
  add(counts.reactions(), "reaction");
  add(counts.memberships(), "membership");
  add(counts.jobs(), "job");
  add(counts.schedules(), "schedule");
  return fmt::to_string(fmt::join(parts, ", "));
}

void print_erasure(const v1::Erasure& erasure) {
  fmt::print("erasure {} of {}: {}\n", erasure.id(), subject_of(erasure), state_of(erasure));
  if (const std::string removed = describe_removed(erasure.counts()); !removed.empty()) {
    fmt::print("removed: {}\n", removed);
  }
  if (const std::uint64_t bytes = erasure.counts().rewritten_bytes(); bytes > 0) {
    fmt::print("files rewritten: {}\n", format_bytes(bytes));
  }
  if (erasure.has_waiting_for()) {
    fmt::print("waiting: {}\n", printable(erasure.waiting_for().message()));
  }
  std::ranges::for_each(erasure.unreached(), print_unreached);
}

void print_erasures(const v1::ListErasuresResponse& list) {
  fmt::print(kErasureRow, "ID", "STARTED", "STATE", "MESSAGES", "JOBS", "OF");
  for (const v1::Erasure& erasure : list.erasures()) {
    fmt::print(kErasureRow, erasure.id(), format_time(time_of(messages::Version{erasure.id()})),
               state_of(erasure), erasure.counts().messages(), erasure.counts().jobs(),
               subject_of(erasure));
  }
}

}  // namespace levee::cli
