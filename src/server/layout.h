#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "levee/v1/store_notes.pb.h"
#include "server/settings.h"

// Which stores belong with a data folder. A server notes that in the folder, so that a backup or a
// check of it leaves nothing out, even while it is stopped. These calls block.
namespace levee::server {

// Notes the stores of the settings, and those that migrations have opened so far.
Result<> record_layout(Stores& stores, const QueueSettings& queue);

// What the data folder has noted.
Result<v1::StoreLayout> noted_layout(Stores& stores);

struct Holdings {
  std::vector<std::filesystem::path> folders;  // The data folder first.
  std::set<std::string> left_out;              // The URLs of what is not in a folder.
  bool has_embedded_store = false;             // If not, the data folder is only a formality.

  bool operator==(const Holdings&) const = default;
};

// Opens every folder that it finds. Fails if one is missing, or if a tier's place is unknown.
Result<Holdings> find_holdings(Stores& stores);

// By a folder's old URL, its new one.
using NewUrls = std::map<std::string, std::string>;

// Makes what the data folder notes of other folders lead to their new places. Returns its layout.
Result<v1::StoreLayout> redirect_notes(Stores& stores, const NewUrls& new_urls);

}  // namespace levee::server
