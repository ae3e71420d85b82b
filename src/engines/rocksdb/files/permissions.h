#pragma once

#include <filesystem>
#include <initializer_list>
#include <string_view>

namespace levee::rocks {

// Leaves to their owner alone whatever every user may reach among the folder's `own_names` and
// below them. The folder itself is treated so too, unless it holds other things as well.
//
// What only a group may read stays as it is, since somebody has chosen that. A failure is logged.
void make_private(const std::filesystem::path& folder,
                  std::initializer_list<std::string_view> own_names);

}  // namespace levee::rocks
