#include "queue/storage/job_ids.h"

#include <charconv>

#include <fmt/compile.h>
#include <xxhash.h>

#include "queue/storage/keys.h"

namespace levee::queue {
namespace {

constexpr std::size_t kTimeDigits = 13;
constexpr std::size_t kChecksumDigits = 3;
constexpr std::size_t kShortestMadeId = 28;
constexpr int kUnusedIdBits = 28;
constexpr int kIdBase = 16;

std::string id_checksum(std::string_view account, std::string_view digits) {
  constexpr std::uint64_t kValues = 1U << (4 * kChecksumDigits);
  const std::uint64_t seed = XXH3_64bits(account.data(), account.size());
  return fmt::format(FMT_COMPILE("{:03x}"),
                     XXH3_64bits_withSeed(digits.data(), digits.size(), seed) % kValues);
}

}  // namespace

JobIdMaker::JobIdMaker(Time now, std::uint64_t random)
    : prefix_(
          fmt::format("{:013x}{:09x}", now.time_since_epoch().count(), random >> kUnusedIdBits)) {}

std::string JobIdMaker::make(std::string_view account) {
  std::string id;
  id.reserve(kShortestMadeId);
  id += prefix_;
  id += fmt::format(FMT_COMPILE("{:03x}"), made_++);
  id += id_checksum(account, id);
  return id;
}

std::optional<Time> time_of_made_id(const JobName& name) {
  const std::string_view id = name.id;
  if (id.size() < kShortestMadeId ||
      !id.ends_with(id_checksum(name.account, id.substr(0, id.size() - kChecksumDigits)))) {
    return std::nullopt;
  }

  std::int64_t count = 0;
  const std::string_view time = id.substr(0, kTimeDigits);
  if (std::from_chars(time.begin(), time.end(), count, kIdBase).ptr != time.end()) {
    return std::nullopt;
  }
  return Time(Duration(count));
}

bool has_completed_unrecorded(kv::Reader& reader, const JobName& name, Time now) {
  const std::optional<Time> made_at = time_of_made_id(name);
  return made_at && std::chrono::abs(now - *made_at) < kIdRetention &&
         !reader.get(keys::set_aside(keys::job(name)));
}

}  // namespace levee::queue
