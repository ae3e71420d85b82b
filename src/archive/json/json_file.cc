#include "archive/json/json_file.h"

#include <cstdio>
#include <cstring>
#include <filesystem>
#include <memory>

#include <unistd.h>

#include "archive/json/json_stream.h"
#include "archive/text/ascii.h"
#include "archive/text/encoding.h"

namespace levee::archive {
namespace {

using VisitItem = std::function<Result<>(const JsonItem& item)>;

Result<> visit_if_text(const JsonItem& item, const VisitItem& visit) {
  if (!is_utf8(item.json) || item.json.contains('\0')) {
    return invalid("line {}: {}", item.line, kNeedsEncoding);
  }
  return visit(item);
}

class ListItemVisitor final : public JsonVisitor {
 public:
  explicit ListItemVisitor(const VisitItem& visit) : visit_(visit) {}

  Action choose_action(std::string_view path, ValueKind kind) override {
    return path.empty() && kind == ValueKind::kList ? Action::kEnter : Action::kCapture;
  }

  Result<> on_value(std::string_view /*path*/, std::uint64_t line,
                    Result<std::string_view> json) override {
    if (!json) {
      return invalid("line {}: {}", line, json.error().message);
    }
    return visit_if_text({.line = line, .number = ++count_, .json = *json}, visit_);
  }

  Result<> on_leave(std::string_view /*path*/) override { return {}; }

 private:
  const VisitItem& visit_;
  std::uint64_t count_ = 0;
};

Result<> read_item_lines(BufferedInput& input, const VisitItem& visit) {
  for (std::uint64_t number = 1;; ++number) {
    input.skip_if_next(kByteOrderMark);
    const std::string_view line = LEVEE_TRY(input.read_line(BufferedInput::LineEnd::kLineFeed));
    if (line.empty()) {
      return {};
    }
    if (line.size() > kMaxRecordBytes) {
      return invalid("line {}: {}", number, too_long("line").error().message);
    }
    LEVEE_TRY(is_blank(line) ? Result<>() : visit_if_text({.line = number, .json = line}, visit));
  }
}

Result<> read_once(const std::string& path, const std::string& encoding, const VisitItem& visit) {
  constexpr std::size_t kReadBytes = 64 << 10;
  constexpr std::size_t kLeadingSpaceBytes = 256;

  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(
      path == "-" ? nullptr : std::fopen(path.c_str(), "re"), std::fclose);
  if (path != "-" && !file) {
    return fail(Code::kNotFound, "can't open {}: {}", path, std::strerror(errno));
  }

  std::string block(kReadBytes, '\0');
  BufferedInput input([&]() -> Result<std::string_view> {
    const ssize_t size = read(file ? fileno(file.get()) : STDIN_FILENO, block.data(), block.size());
    if (size < 0) {
      return invalid("can't read {}: {}", path, std::strerror(errno));
    }
    return std::string_view(block).substr(0, size);
  });

  if (!LEVEE_TRY(decode(input, encoding))) {
    return invalid("--encoding would have no effect: the file's byte-order mark names another");
  }
  input.skip_if_next(kByteOrderMark);

  ListItemVisitor list(visit);
  return trim(input.peek(kLeadingSpaceBytes)).starts_with('[') ? stream_json(input, list)
                                                               : read_item_lines(input, visit);
}

}  // namespace

Result<> read_json_items(const std::string& path, const std::string& encoding,
                         const VisitItem& visit) {
  std::error_code ignored;
  if (path != "-" && std::filesystem::is_regular_file(path, ignored)) {
    LEVEE_TRY(read_once(path, encoding, [](const JsonItem&) { return Result<>(); }));
  }
  return read_once(path, encoding, visit);
}

}  // namespace levee::archive
