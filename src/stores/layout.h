#pragma once

#include <map>
#include <string>

#include "levee/v1/store_notes.pb.h"
#include "stores/opener.h"
#include "stores/url.h"

// A data folder's layout lists the other stores that it was last served with. A server records the
// layout in the folder, so that a backup or a check leaves no store out, even while the server is
// stopped. These calls block.
namespace levee::stores {

// Records the message store of the settings, those that migrations have opened so far, and `tiers`.
Result<> record_layout(Opener& opener, const TierUrls& tiers);

// The layout that was last recorded in the data folder.
Result<v1::StoreLayout> recorded_layout(Opener& opener);

// Maps a folder's old URL to its new one.
using NewUrls = std::map<std::string, std::string>;

// Replaces the URLs in the data folder's layout and migration record. Returns the new layout.
Result<v1::StoreLayout> redirect_notes(Opener& opener, const NewUrls& new_urls);

}  // namespace levee::stores
