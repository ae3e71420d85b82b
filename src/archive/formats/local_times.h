#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace levee::archive {

// Rewrites a numeric date and a clock, as any of ICU's locales spells them, in one plain form:
// "2023. 10. 26. 오후 1:05" becomes "2023/10/26 13:05:00". The date's numbers keep their order.
//
// A year that only some locale's own calendar can mean, as 2566 in Thailand, is converted if
// `may_be_other_calendar`. The first call takes a moment to read the locales.
std::optional<std::string> respell_local_time(std::string_view text, bool may_be_other_calendar);

}  // namespace levee::archive
