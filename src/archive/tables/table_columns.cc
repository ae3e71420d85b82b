#include "archive/tables/table_columns.h"

#include <set>

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>

#include "archive/text/ascii.h"
#include "archive/text/read_errors.h"

namespace levee::archive {
namespace {

struct KnownField {
  const char* field;
  ColumnIndex TableColumns::* column;
  const char* common_names;  // The likeliest first.
};

constexpr std::array<KnownField, 9> kKnownFields = {{
    {"content", &TableColumns::content,
     "content contents text body message messagetext messagebody messagecontent msg comment"},
    {"timestamp", &TableColumns::timestamp,
     "timestamp sentat createdat postedat datetime ts created sent createtime createdtime "
     "createdon creationdate datesent messagedate createat insertedat timestampms createddate "
     "datecreated sentdate dateposted date day senttime timesent messagetime time"},
    {"time_of_day", &TableColumns::time_of_day, "timeofday senttime timesent messagetime time"},
    {"author_id", &TableColumns::author,
     "authorid userid senderid fromid author sender user username from authorname sendername "
     "fromuser sentby postedby createdby nick nickname speaker name"},
    {"channel_id", &TableColumns::channel,
     "channelid conversationid roomid chatid channel conversation room chat channelname "
     "conversationname roomname chatname"},
    {"id", &TableColumns::id, "messageid msgid id"},
    {"edited_timestamp", &TableColumns::edited,
     "editedtimestamp editedat timestampedited editdate edittime"},
    {"reply_to", &TableColumns::reply_to,
     "replyto replytoid replytomessageid inreplyto inreplytoid parentid parentmessageid"},
    {"metadata", &TableColumns::metadata, "metadata"},
}};

// The name in lower case, with only its letters and digits.
std::string normalized_name(std::string_view name) {
  std::string kept = absl::AsciiStrToLower(std::string(name));
  std::erase_if(kept, [](unsigned char byte) { return byte < 0x80 && !absl::ascii_isalnum(byte); });
  return kept;
}

std::vector<std::string> distinct_names(const CsvCells& header) {
  std::size_t width = header.size();
  while (width > 0 && trim(header[width - 1]).empty()) {
    --width;
  }

  std::vector<std::string> names;
  std::set<std::string> used;
  for (std::size_t index = 0; index < width; ++index) {
    std::string name = absl::AsciiStrToLower(std::string(trim(header[index])));
    absl::StrReplaceAll({{" ", "_"}}, &name);
    while (name.empty() || !used.insert(name).second) {
      name = fmt::format("{}_{}", name.empty() ? "column" : name, index + 1);
    }
    names.push_back(std::move(name));
  }
  return names;
}

class ColumnFinder {
 public:
  explicit ColumnFinder(const CsvCells& header) : columns_{.names = distinct_names(header)} {
    for (std::size_t index = 0; index < columns_.names.size(); ++index) {
      unclaimed_[normalized_name(header[index])].push_back(index);
    }
  }

  TableColumns find(const std::map<std::string, std::string>& mapping) {
    for (const KnownField& known : kKnownFields) {
      if (const auto given = mapping.find(known.field); given != mapping.end()) {
        claim_by_flag(known, given->second);
      }
    }
    for (const KnownField& known : kKnownFields) {
      if (!mapping.contains(known.field)) {
        claim_by_common_name(known);
      }
    }

    if (!columns_.content) {
      report_missing("content");
    } else if (!columns_.timestamp && !columns_.id) {
      report_missing("timestamp");
    }
    return std::move(columns_);
  }

 private:
  // An empty name leaves the field without a column.
  void claim_by_flag(const KnownField& known, const std::string& name) {
    if (!name.empty() && !claim(known, normalized_name(name))) {
      report_error(needs_flag("--map names the column {}, and the columns are {}", quote(name),
                              columns_.name_list()));
    }
  }

  void claim_by_common_name(const KnownField& known) {
    if (known.column == &TableColumns::time_of_day && !columns_.timestamp) {
      return;
    }

    for (const std::string& name : CsvCells(absl::StrSplit(known.common_names, ' '))) {
      if (claim(known, name) || claim(known, name + "utc")) {
        return;
      }
    }
  }

  bool claim(const KnownField& known, const std::string& name) {
    const auto found = unclaimed_.extract(name);
    if (!found) {
      return false;
    }

    const std::vector<std::size_t>& indexes = found.mapped();
    if (indexes.size() > 1) {
      report_error(needs_flag("columns {} and {} have the same name: rename the one that isn't {}",
                              indexes[0] + 1, indexes[1] + 1, known.field));
    }

    const bool is_time =
        known.column == &TableColumns::timestamp || known.column == &TableColumns::time_of_day;
    columns_.is_utc |= is_time && name.ends_with("utc");
    columns_.*known.column = indexes.front();
    ++columns_.found;
    return true;
  }

  void report_missing(std::string_view field) {
    report_error(
        needs_flag("no column is known to hold {0}: give --map {0}=COLUMN, with one of {1}", field,
                   columns_.name_list()));
  }

  void report_error(const Failure& failure) {
    columns_.error = columns_.error.value_or(failure.error());
  }

  TableColumns columns_;
  std::map<std::string, std::vector<std::size_t>> unclaimed_;  // By normalized name.
};

}  // namespace

TableColumns TableColumns::find(const CsvCells& header,
                                const std::map<std::string, std::string>& mapping) {
  return ColumnFinder(header).find(mapping);
}

Result<> TableColumns::check_fields(const std::map<std::string, std::string>& mapping) {
  std::vector<std::string_view> fields;
  std::ranges::transform(kKnownFields, std::back_inserter(fields), &KnownField::field);

  for (const auto& [field, column] : mapping) {
    if (std::ranges::count(fields, field) == 0) {
      return invalid("--map: {} is none of {}", quote(field), fmt::join(fields, ", "));
    }
  }
  return {};
}

std::string TableColumns::name_list() const {
  constexpr std::size_t kMaxListed = 30;

  std::string list;
  for (std::size_t index = 0; index < std::min(names.size(), kMaxListed); ++index) {
    list += (index > 0 ? ", " : "") + quote(names[index]);
  }
  return list + (names.size() > kMaxListed ? " and more" : "");
}

}  // namespace levee::archive
