#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace levee::archive {

// Rewrites a numeric date and time of day, in the format of any of ICU's locales, in one plain
// form: "2023. 10. 26. 오후 1:05" becomes "2023/10/26 13:05:00". The date's numbers keep their
// order.
//
// If `may_be_other_calendar`, a year that makes sense only in some locale's own calendar, as 2566
// in Thailand, is converted. The first call takes a moment to load the locales.
std::optional<std::string> normalize_local_time(std::string_view text, bool may_be_other_calendar);

}  // namespace levee::archive
