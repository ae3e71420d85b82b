#include "cli/import/read_flags.h"

#include <absl/strings/str_split.h>

#include "archive/channels/accounts.h"
#include "archive/text/encoding.h"
#include "base/text.h"

namespace levee::cli {
namespace {

Result<std::map<std::string, std::string>> parse_mappings(const std::vector<std::string>& lists) {
  std::map<std::string, std::string> columns;
  for (const std::string& list : lists) {
    for (const std::string& pair : std::vector<std::string>(absl::StrSplit(list, ','))) {
      const std::size_t equals = pair.find('=');
      if (equals == std::string::npos ||
          !columns.emplace(pair.substr(0, equals), pair.substr(equals + 1)).second) {
        return invalid("--map takes FIELD=COLUMN, once for each field; got {}", quote(pair));
      }
    }
  }
  return columns;
}

Result<absl::TimeZone> parse_zone(const std::string& name) {
  absl::Time midnight;
  if (absl::ParseTime("%Ez", name, &midnight, nullptr)) {
    return absl::FixedTimeZone(-absl::ToUnixSeconds(midnight));
  }

  absl::TimeZone zone;
  if (!absl::LoadTimeZone(absl::AsciiStrToUpper(name) == "UTC" ? "UTC" : name, &zone)) {
    return invalid(
        "--timezone must be a name such as UTC or Europe/Berlin, or an offset such as "
        "+05:30; got {}",
        quote(name));
  }
  return zone;
}

Result<archive::DateOrder> parse_date_order(const std::string& name) {
  const std::map<std::string, archive::DateOrder> orders = {
      {"dmy", archive::DateOrder::kDayFirst},
      {"mdy", archive::DateOrder::kMonthFirst},
      {"ymd", archive::DateOrder::kYearFirst},
  };

  const auto found = orders.find(absl::AsciiStrToLower(name));
  if (found == orders.end()) {
    return invalid("--date-order must be dmy, mdy or ymd, got {}", quote(name));
  }
  return found->second;
}

Result<archive::Quoting> parse_quoting(const std::string& name) {
  if (name == "csv") {
    return archive::Quoting::kCsv;
  }
  if (name == "none") {
    return archive::Quoting::kNone;
  }
  if (name == "backslash") {
    return archive::Quoting::kBackslash;
  }
  return invalid("--quoting must be csv, none or backslash, got {}", quote(name));
}

}  // namespace

Flags ReadFlags::flags() {
  return {
      {"--account", &account, "The tenant: its channels are named ACCOUNT/name"},
      {"--channel", &channel, "The channel, where a file doesn't say"},
      {"--author", &author, "The author, where a file doesn't say"},
      {"--timezone", &timezone, "The zone of times that have none: UTC, Europe/Berlin, +05:30"},
      {"--date-order", &date_order, "How to read a date such as 01/02/2024: dmy, mdy or ymd"},
      {"--map", &mappings, "FIELD=COLUMN, where a column doesn't have the usual name; repeatable"},
      {"--encoding", &encoding, "Of text that is not Unicode: windows-1252, shift_jis"},
      {"--quoting", &quoting, "How a table's cells are quoted: csv, none or backslash"},
      {"--max-expansion", &max_expansion, "Refuse an archive that holds this many times its size"},
  };
}

Result<archive::ReadOptions> ReadFlags::to_options() const {
  LEVEE_TRY(account ? archive::check_account_flag(*account) : Result<>());
  LEVEE_TRY(encoding ? archive::check_encoding(*encoding) : Result<>());
  LEVEE_TRY(channel ? check_name("--channel", *channel) : Result<>());
  LEVEE_TRY(author ? check_name("--author", *author) : Result<>());
  LEVEE_TRY(check_range("--max-expansion", max_expansion, 1, INT32_MAX));

  archive::ReadOptions options{.account = account.value_or(""),
                               .channel = channel.value_or(""),
                               .author = author.value_or(""),
                               .encoding = encoding.value_or(""),
                               .max_expansion = max_expansion};
  options.columns = LEVEE_TRY(parse_mappings(mappings));
  if (timezone) {
    options.timezone = LEVEE_TRY(parse_zone(*timezone));
  }
  if (date_order) {
    options.date_order = LEVEE_TRY(parse_date_order(*date_order));
  }
  if (quoting) {
    options.quoting = LEVEE_TRY(parse_quoting(*quoting));
  }
  return options;
}

Result<> ReadFlags::check_none_is_for_files() const {
  if (channel || author || timezone || date_order || encoding || quoting) {
    return invalid(
        "--channel, --author, --timezone, --date-order, --encoding and --quoting have no effect "
        "on a cql:// table");
  }
  return {};
}

}  // namespace levee::cli
