#include "archive/formats/any_format.h"

#include "archive/formats/json_document.h"
#include "archive/formats/json_lines.h"
#include "archive/tables/table.h"
#include "archive/text/ascii.h"
#include "archive/text/encoding.h"
#include "archive/text/read_errors.h"

namespace levee::archive {

Result<> read_any_format(BufferedInput& input, const SourceFile& source, PendingExports& pending) {
  constexpr std::size_t kTextCheckBytes = 16;
  constexpr std::string_view kOldWorkbookMark = "\xd0\xcf\x11\xe0";

  input.skip_if_next(kByteOrderMark);
  const std::string_view start = trim(input.peek(kMaxRecordBytes));
  const bool is_list = start.starts_with('[');
  const bool is_object = start.starts_with('{');

  if (start.starts_with(kOldWorkbookMark)) {
    return unrecognised("{}", kIsWorkbook);
  }
  if (source.may_be_prose() || source.extension() == ".csv" || source.extension() == ".tsv") {
    return read_table(input, source, pending.packages);
  }
  if (start.substr(0, kTextCheckBytes).contains('\0')) {
    return needs_flag("{}", kNeedsEncoding);
  }
  if (!is_list && !DiscordPackages::is_description(source.path) && is_json_lines(input, source)) {
    return read_json_lines(input, source);
  }
  if (is_list || is_object || source.extension() == ".json") {
    return read_json_document(input, source, pending);
  }
  return read_table(input, source, pending.packages);
}

}  // namespace levee::archive
