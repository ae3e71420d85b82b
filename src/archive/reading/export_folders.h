#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string_view>

#include "archive/records/source_file.h"

namespace levee::archive {

// Tracks which folders and archives are one product's export. Any other file in those is an
// attachment of a message, however much it looks like message history.
class ExportFolders {
 public:
  // Takes a file that was read as `product`. No folder above `top` becomes an export.
  void add(const std::filesystem::path& file, const std::filesystem::path& top, Product product);

  // The name of the product whose export contains the file, unless the file is one of that
  // product's own. Call it only after all files have been added.
  std::optional<std::string_view> enclosing_export(const std::filesystem::path& file,
                                                   Product product) const;

 private:
  std::map<std::filesystem::path, std::set<Product>> exports_;

  // DiscordChatExporter writes single files, which may stand beside any others. Only the folders
  // beside them are taken to hold their attachments.
  std::set<std::filesystem::path> discord_folders_;
};

// Whether it is a file that someone sent, which an exporter saved beside the messages. `inner` is a
// path within a folder or an archive.
bool is_attachment(const std::filesystem::path& inner);

}  // namespace levee::archive
