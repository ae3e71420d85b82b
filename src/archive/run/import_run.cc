#include "archive/run/import_run.h"

namespace levee::archive {
namespace {

std::string without_queries(std::string_view text) {
  std::string kept;
  while (text.contains('?')) {
    const std::size_t start = text.find('?') + 1;
    const std::string_view query = text.substr(start, text.find_first_of(" '", start) - start);

    kept += text.substr(0, start);
    kept += query.contains('=') ? "..." : query;
    text.remove_prefix(start + query.size());
  }
  return kept.append(text);
}

}  // namespace

void ImportRun::note(const std::string& location, std::string_view text) const {
  observer.on_note(location, without_queries(text));
}

void ImportRun::refuse(const std::string& location, const Error& cause) const {
  ++summary.refused;
  note(location, cause.message);
}

void ImportRun::fail_file(const std::string& location, const Error& cause) const {
  ++summary.failed_files;
  note(location, cause.message);
}

}  // namespace levee::archive
