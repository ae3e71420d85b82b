#pragma once

#include <string>

#include "archive/importer.h"
#include "stores/settings.h"

namespace levee::cli {

// The part of `levee import` that reads a table of ScyllaDB or Cassandra.
struct TableImport {
  Flags flags();

  // Fails if any of these flags was given. Call it for an import that reads no table.
  Result<> check_none_is_given() const;

  // Checks the flags of an import that does read a table.
  Result<> check(bool is_dry_run) const;

  Result<> run(const std::string& url, const archive::ImportRun& import) const;

  std::string table;
  std::string checkpoint_file;
  std::int64_t parallelism = 4;
  std::int64_t rate = 0;
  stores::Settings store_settings;
};

}  // namespace levee::cli
