#include "queue/directory/globals.h"

#include "kv/codec.h"
#include "queue/format/upgrade.h"
#include "queue/storage/keys.h"
#include "queue/storage/wake_log.h"

namespace levee::queue {
namespace {

constexpr std::size_t kGlobalsPageBytes = 256 << 10;

struct GlobalsVersion {
  std::int64_t complete = 0;  // No record here is older.
  std::int64_t newest = 0;    // And none is newer.
  std::int64_t minor = 0;     // In the original, how many of the latest changes were minor.

  auto fields(this auto& self) { return std::tie(self.complete, self.newest, self.minor); }
  bool operator==(const GlobalsVersion&) const = default;
};

struct GlobalsPage {
  kv::KeyRange range;
  kv::ScanChunk chunk;
  std::int64_t version = 0;
};

Task<Result<GlobalsVersion>> read_globals_version(kv::Kv& kv) {
  GlobalsVersion version;
  LEVEE_CO_TRY(co_await kv.read([&](kv::Reader& reader) {
    version = kv::load<GlobalsVersion>(reader, keys::globals_version());
  }));
  co_return version;
}

GlobalsPage read_globals_page(kv::Reader& reader, const kv::KeyRange& unread) {
  check_not_superseded(reader);

  GlobalsPage page{
      .range = unread,
      .chunk = reader.scan_chunk(unread, kGlobalsPageBytes),
      .version = kv::load<GlobalsVersion>(reader, keys::globals_version()).complete,
  };
  page.range.end = page.chunk.next.value_or(unread.end);
  return page;
}

// Refuses a page that could overwrite a newer one. The last page completes version `wanted`.
bool write_globals_page(kv::Transaction& transaction, const GlobalsPage& page, std::int64_t wanted,
                        GlobalsChange missed) {
  check_not_superseded(transaction);

  auto version = kv::load<GlobalsVersion>(transaction, keys::globals_version());
  if (page.version < version.newest) {
    return false;
  }

  transaction.for_each(page.range, [&](const kv::KeyValue& row) {
    transaction.erase(row.key);
    return true;
  });
  for (const kv::KeyValue& row : page.chunk.rows) {
    transaction.put(row.key, row.value);
  }

  version.newest = page.version;
  if (!page.chunk.next && wanted > version.complete) {
    version.complete = wanted;
    post_notice(transaction,
                {.needs_rescan = missed == GlobalsChange::kMajor, .has_new_defaults = true});
  }
  kv::store(transaction, keys::globals_version(), version);
  return true;
}

}  // namespace

void note_changed_globals(kv::Transaction& transaction, GlobalsChange change) {
  const auto last = kv::load<GlobalsVersion>(transaction, keys::globals_version());
  const std::int64_t next = last.newest + 1;
  const std::int64_t minor = change == GlobalsChange::kMinor ? last.minor + 1 : 0;
  kv::store(transaction, keys::globals_version(), GlobalsVersion{next, next, minor});
}

void note_damaged_globals(kv::Transaction& copy) {
  const std::int64_t newest = kv::load<GlobalsVersion>(copy, keys::globals_version()).newest;
  kv::store(copy, keys::globals_version(), GlobalsVersion{.newest = newest});
}

Task<Result<GlobalsChange>> copy_globals(kv::Kv& original, kv::Kv& copy) {
  const GlobalsVersion wanted = LEVEE_CO_TRY(co_await read_globals_version(original));
  const GlobalsVersion copied = LEVEE_CO_TRY(co_await read_globals_version(copy));
  const std::int64_t behind = wanted.complete - copied.complete;
  if (behind <= 0) {
    co_return GlobalsChange::kNone;
  }
  const GlobalsChange missed =
      behind <= wanted.minor ? GlobalsChange::kMinor : GlobalsChange::kMajor;

  kv::KeyRange unread = kv::KeyRange::starting_with(keys::globals());
  while (unread.begin < unread.end) {
    GlobalsPage page;
    LEVEE_CO_TRY(co_await original.read(
        [&](kv::Reader& reader) { page = read_globals_page(reader, unread); }));

    bool was_written = false;
    LEVEE_CO_TRY(co_await copy.transact([&](kv::Transaction& transaction) {
      was_written = write_globals_page(transaction, page, wanted.complete, missed);
    }));
    if (was_written) {
      unread.begin = page.range.end;
    }
  }
  co_return missed;
}

}  // namespace levee::queue
