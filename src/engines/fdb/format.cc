#include "engines/fdb/format.h"

#include <array>

#include "base/text.h"
#include "engines/fdb/transactor.h"

namespace levee::fdb {
namespace {

constexpr const char* kFormatKey = "/format";

std::string format_mark(std::size_t version) {
  return fmt::format("levee {}", version);
}

// A server of format 1 reads the mark only when it starts. But each of its transactions first reads
// its starvation lock, and fails if it can't decode that. So this stops the writes of one that is
// still running, which would mix its records with upgraded ones.
void fence_format_1_servers(kv::Transaction& transaction) {
  transaction.put(fmt::format("{}\xffway", kKvKeys), "upgraded");
}

// The first leads from format 1 to format 2, and so on.
constexpr std::array kUpgradeSteps = {
    &fence_format_1_servers,
};

// Returns the mark that the prefix has afterwards.
std::string take_upgrade_steps(kv::Transaction& transaction) {
  if (!transaction.get(kFormatKey)) {
    transaction.put(kFormatKey, format_mark(kUpgradeSteps.size() + 1));
  }

  for (std::size_t version = 1; version <= kUpgradeSteps.size(); ++version) {
    if (transaction.get(kFormatKey) == format_mark(version)) {
      kUpgradeSteps[version - 1](transaction);
      transaction.put(kFormatKey, format_mark(version + 1));
    }
  }
  return *transaction.get(kFormatKey);
}

}  // namespace

Result<> upgrade_format(const Database& database, const Url& url, Metrics& metrics) {
  std::string mark;
  const auto body = [&](kv::Transaction& transaction) { mark = take_upgrade_steps(transaction); };

  Transactor transactor(database, url.prefix, url, metrics);
  if (const Result<> done = transactor.run(body, std::chrono::steady_clock::now()); !done) {
    return fail(Code::kUnavailable,
                "can't open {} ({}): check with fdbcli that the database is available, and that "
                "libfdb_c.so is of the cluster's version",
                url.name(), done.error().message);
  }

  if (const std::string latest = format_mark(kUpgradeSteps.size() + 1); mark != latest) {
    return fail(Code::kFailedPrecondition,
                "{} has the storage format {}, and this Levee reads up to {}", url.name(),
                quote(mark), quote(latest));
  }
  return {};
}

}  // namespace levee::fdb
