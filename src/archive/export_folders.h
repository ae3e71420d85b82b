#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string_view>

#include "archive/formats/reader.h"

namespace levee::archive {

// Knows which folders and archives are one product's export. Whatever else lies in those is what
// someone attached to a message, however much it looks like history.
class ExportFolders {
 public:
  // Takes a file that was read as `product`. No folder above `top` becomes an export.
  void add(const std::filesystem::path& file, const std::filesystem::path& top, Product product);

  // The name of the product in whose export the file lies, if it is none of that product's files.
  // Ask once all files have been added.
  std::optional<std::string_view> host_of(const std::filesystem::path& file, Product product) const;

 private:
  std::map<std::filesystem::path, std::set<Product>> exports_;

  // DiscordChatExporter writes single files, which may stand beside any others. Only the folders
  // beside them are taken to hold their attachments.
  std::set<std::filesystem::path> discord_folders_;
};

}  // namespace levee::archive
