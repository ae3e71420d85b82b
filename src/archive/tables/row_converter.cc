#include "archive/tables/row_converter.h"

#include "archive/discord/chat_exporter.h"
#include "archive/records/conversion.h"
#include "archive/text/ascii.h"
#include "archive/text/read_errors.h"
#include "wire/schema.h"

namespace levee::archive {
namespace {

// Databases spell a missing value in these ways.
constexpr std::string_view kEscapedNull = "\\N";
constexpr std::string_view kSpelledNull = "NULL";

std::string_view value_in(const CsvCells& cells, ColumnIndex column) {
  const std::string_view value = column && *column < cells.size() ? trim(cells[*column]) : "";
  return value == kEscapedNull || value == kSpelledNull ? "" : value;
}

// A table's `id` is more often a row's number than a Snowflake, and those stay far below this.
std::optional<messages::Snowflake> as_snowflake(std::string_view text) {
  constexpr std::int64_t kMinMagnitude = 100'000'000'000'000;

  const std::int64_t id = parse_number<std::int64_t>(text).value_or(0);
  return id >= kMinMagnitude || id <= -kMinMagnitude ? std::optional(messages::Snowflake{id})
                                                     : std::nullopt;
}

// As 1.32146E+18, which is what a spreadsheet makes of a long number.
bool is_rounded(std::string_view text) {
  const std::size_t exponent = std::min(text.find("E+"), text.find("e+"));
  return exponent != std::string_view::npos && is_digits(text.substr(0, 1)) &&
         is_digits(text.substr(exponent + 2));
}

// A column of whole numbers with gaps in it comes out of a data frame as 7.0.
std::string_view as_key(std::string_view text) {
  const std::string_view whole = text.substr(0, text.rfind('.'));
  return text.ends_with(".0") && is_digits(whole) ? whole : text;
}

// The day in a cell of the timestamp's column, or nothing if the cell has a time of day too. A
// spreadsheet or a data frame writes a day as its midnight.
std::optional<std::string_view> as_day(std::string_view date) {
  for (const std::string_view midnight :
       {" 00:00:00.000", " 00:00:00", "T00:00:00", " 00:00", " 0:00", " 12:00:00 AM"}) {
    if (date.ends_with(midnight)) {
      return date.substr(0, date.size() - midnight.size());
    }
  }
  return date.contains(':') || is_digits(date) ? std::nullopt : std::optional(date);
}

// Whether a cell of the time-of-day column has a date too, or is a Unix time.
bool is_full_timestamp(std::string_view clock) {
  const std::string_view most = clock.contains(':') ? "23" : "235959";
  return std::ranges::count_if(clock.substr(0, clock.find(':')), absl::ascii_isdigit) >
         std::ssize(most);
}

}  // namespace

Result<RowConverter> RowConverter::open(const TableColumns& columns, const SourceFile& source) {
  std::string channel = discord_exporter::is_table_header(columns.names)
                            ? discord_exporter::channel_in_name(source.path)
                            : "";
  const bool is_certain = !channel.empty() && discord_exporter::is_named_as_export(source.path);
  if (!is_certain && !source.options.channel.empty()) {
    channel = source.options.channel;
  }

  if (!columns.channel && channel.empty()) {
    return needs_flag(
        "no column is known to hold channel_id: give --channel NAME, or "
        "--map channel_id=COLUMN with one of {}",
        columns.name_list());
  }
  if (!columns.author && source.options.author.empty()) {
    return needs_flag(
        "no column is known to hold author_id: give --author NAME, or "
        "--map author_id=COLUMN with one of {}",
        columns.name_list());
  }
  return RowConverter(columns, channel, source);
}

RowConverter::RowConverter(const TableColumns& columns, std::string channel,
                           const SourceFile& source)
    : columns_(columns),
      source_(source),
      channel_(std::move(channel)),
      times_(source, columns.is_utc) {}

bool RowConverter::has_ambiguous_date(const CsvCells& cells) {
  const bool is_sent_ambiguous = times_.is_ambiguous(time_in(cells));
  return times_.is_ambiguous(value_in(cells, columns_.edited)) || is_sent_ambiguous;
}

Result<ImportRecord> RowConverter::to_record(const CsvCells& cells) {
  if (std::max({columns_.content, columns_.timestamp, columns_.author, columns_.channel}) >=
      cells.size()) {
    return invalid("the row has {} of the header's {} cells", cells.size(), columns_.names.size());
  }

  const std::string_view key = as_key(value_in(cells, columns_.id));
  const std::string_view author = as_key(value_in(cells, columns_.author));
  const std::string_view channel = value_in(cells, columns_.channel);
  for (const std::string_view name : {key, author, channel}) {
    if (is_rounded(name)) {
      return invalid("{} is an ID that a spreadsheet has rounded: import the original file",
                     quote(name));
    }
  }

  const std::optional<messages::Snowflake> id = as_snowflake(key);
  if (!columns_.timestamp && !id) {
    return needs_flag(
        "no column is known to hold timestamp: give --map timestamp=COLUMN, with one "
        "of {}",
        columns_.name_list());
  }

  const std::string time_text = time_in(cells);
  const Time time =
      id && time_text.empty() ? time_of(*id) : LEVEE_TRY(times_.read_sent("timestamp", time_text));
  const std::optional<Time> edited =
      LEVEE_TRY(times_.read_edited("edited_timestamp", value_in(cells, columns_.edited)));

  const bool keeps_id = id && is_time_of(*id, time);
  const std::string_view parent_key = as_key(value_in(cells, columns_.reply_to));
  const auto parent = keeps_id || !columns_.id ? as_snowflake(parent_key) : std::nullopt;

  if (channel.empty() && channel_ == source_.options.channel) {
    source_.state().use(ReadFlag::kChannel);
  }
  if (author.empty()) {
    source_.state().use(ReadFlag::kAuthor);
  }

  const std::string_view content = cells[*columns_.content];
  ImportRecord record = make_record(
      channel.empty() ? channel_ : channel, author.empty() ? source_.options.author : author,
      content == kEscapedNull ? "" : content,
      metadata_of(cells, {keeps_id ? columns_.id : std::nullopt,
                          parent ? columns_.reply_to : std::nullopt}));
  set_edit_time(record, edited);
  if (source_.state().product == Product::kDiscordExporter &&
      columns_.names.back() == "reactions") {
    record.chat = discord_exporter::reactions_in_cell(value_in(cells, columns_.names.size() - 1));
  }

  if (keeps_id) {
    record.message.set_id(number(*id));
  } else if (const auto serial = parse_number<std::int64_t>(key); serial && !id) {
    set_serial_id(record, time, *serial);
  } else {
    wire::set_time(*record.message.mutable_timestamp(), time);
  }

  record.key = key;
  record.key_name = columns_.id ? std::string_view(columns_.names[*columns_.id]) : "";
  if (parent) {
    record.message.set_reply_to(number(*parent));
  } else {
    record.parent_key = parent_key;
  }
  return record;
}

std::string RowConverter::time_in(const CsvCells& cells) const {
  const std::string_view date = value_in(cells, columns_.timestamp);
  const std::string_view clock = value_in(cells, columns_.time_of_day);
  const std::optional<std::string_view> day = as_day(date);
  if (clock.empty() || !day) {
    return std::string(date);
  }

  return is_full_timestamp(clock) ? std::string(clock) : fmt::format("{} {}", *day, clock);
}

JsonObject RowConverter::metadata_of(const CsvCells& cells,
                                     std::initializer_list<ColumnIndex> taken) const {
  const Result<JsonObject> metadata = JsonObject::parse(value_in(cells, columns_.metadata));
  const bool is_clock_unused = !as_day(value_in(cells, columns_.timestamp));
  const std::array always_taken = {columns_.channel,
                                   columns_.author,
                                   columns_.content,
                                   columns_.timestamp,
                                   columns_.edited,
                                   is_clock_unused ? std::nullopt : columns_.time_of_day,
                                   metadata ? columns_.metadata : std::nullopt};

  JsonObject rest;
  for (std::size_t index = 0; index < std::min(cells.size(), columns_.names.size()); ++index) {
    if (std::ranges::count(always_taken, index) + std::ranges::count(taken, index) == 0) {
      rest.append(columns_.names[index], value_in(cells, index));
    }
  }
  if (metadata) {
    rest.add_all(*metadata);
  }
  return rest;
}

}  // namespace levee::archive
