#pragma once

#include <cstdint>
#include <string>
#include <string_view>

// Figures as people read them: to about three digits, with their unit.
namespace levee::cli {

std::string format_rate(double per_second);     // "0.4", "12,345"
std::string format_share(double fraction);      // "87%"
std::string format_ms(double milliseconds);     // "40us", "3.2ms", "12s"
std::string format_bytes(std::uint64_t bytes);  // "1.5 MB", in powers of 1000

// "1 message", "12,345 messages". The noun is singular, and takes an s.
std::string format_count(std::uint64_t count, std::string_view noun);

}  // namespace levee::cli
