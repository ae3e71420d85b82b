#pragma once

#include <filesystem>
#include <initializer_list>
#include <string_view>

namespace levee::rocks {

// Restricts to its owner each file or folder that all users can access, among the entries
// `own_names` of `folder` and below them. Restricts `folder` itself too, unless it holds other
// entries.
//
// A file that only its group can read is left as it is, since somebody has chosen that. A failure
// is logged.
void make_private(const std::filesystem::path& folder,
                  std::initializer_list<std::string_view> own_names);

}  // namespace levee::rocks
