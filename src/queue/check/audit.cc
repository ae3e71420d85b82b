#include "queue/check/audit.h"

#include "base/text.h"
#include "kv/codec.h"
#include "queue/check/auditor.h"
#include "queue/directory/directory.h"
#include "queue/directory/identity.h"
#include "queue/storage/keys.h"

namespace levee::queue {
namespace {

using ReadersByTier = std::map<std::string, kv::Reader*>;

std::uint64_t examine_all(kv::Reader& reader, ZeroSumChecker& sums, const ReportProblem& report) {
  Auditor auditor(reader, sums);
  std::uint64_t records = 0;

  reader.for_each(keys::all(), [&](const kv::KeyValue& row) {
    ++records;
    try {
      auditor.examine(row);
    } catch (const kv::Abort& problem) {
      report(fmt::format("{}, under {}", problem.what(), printable(row.key)));
    }
    return true;
  });
  return records;
}

// Visits the records that are keyed by a prefix and an account.
template <class Record, class Visit>
void for_each_account(kv::Reader& reader, const std::string& prefix, const Visit& visit) {
  reader.for_each(kv::KeyRange::starting_with(prefix), [&](const kv::KeyValue& row) {
    visit(row.key.substr(prefix.size()), kv::decode<Record>(row.key, row.value));
    return true;
  });
}

void audit_entries(kv::Reader& directory, const ReadersByTier& tiers, const ReportProblem& report) {
  const std::vector<Shard> shards = read_shards(directory);

  const auto audit = [&](const std::string& account, const DirectoryEntry& entry) {
    const auto home = tiers.find(listed_shard(shards, entry.shard).record.tier);
    if (entry.moving_to || home == tiers.end()) {
      return;
    }
    if (kv::load<AccountRecord>(*home->second, keys::account(account)).ownership !=
        Ownership::kOwned) {
      report(fmt::format("the directory has account {} in shard {}, whose database doesn't",
                         quote(account), entry.shard));
    }
  };
  for_each_account<DirectoryEntry>(directory, keys::entries(), audit);
}

void audit_account_records(kv::Reader& database, kv::Reader& directory,
                           const ReportProblem& report) {
  const auto audit = [&](const std::string& account, const AccountRecord& record) {
    const auto entry = kv::load<DirectoryEntry>(directory, keys::entry(account));
    if (record.shard != entry.shard && record.shard != entry.moving_to) {
      report(fmt::format("account {} is in shard {}, and the directory doesn't say so",
                         quote(account), record.shard));
    }
  };
  for_each_account<AccountRecord>(database, keys::accounts(), audit);
}

}  // namespace

std::uint64_t audit_database(kv::Reader& reader, const ReportProblem& report) {
  ZeroSumChecker sums;
  const std::uint64_t records = examine_all(reader, sums, report);
  if (!sums.close_first_pass()) {
    return records;
  }

  examine_all(reader, sums, [](const std::string& /*reported_before*/) {});
  for (const auto& [entry, sum] : sums.nonzero_sums()) {
    const std::string name = entry.name.empty() ? "" : " for " + quote(entry.name);
    report(fmt::format("{} differ by {}{}, under {}", entry.rule, sum, name, printable(entry.key)));
  }
  if (sums.unlisted() > 0) {
    report(fmt::format("at least {} more of the queue's records disagree", sums.unlisted()));
  }
  return records;
}

void audit_placement(std::span<kv::Reader* const> databases, const ReportProblem& report) {
  ReadersByTier tiers;
  for (kv::Reader* const database : databases) {
    const auto identity = kv::load<Identity>(*database, keys::identity());
    if (identity.exists() && identity.state == Identity::State::kLive) {
      tiers.emplace(identity.tier, database);
    }
  }

  const auto directory = tiers.find(std::string(kDefaultName));
  if (directory == tiers.end()) {
    return;
  }

  audit_entries(*directory->second, tiers, report);
  for (const auto& [tier, database] : tiers) {
    audit_account_records(*database, *directory->second, report);
  }
}

}  // namespace levee::queue
