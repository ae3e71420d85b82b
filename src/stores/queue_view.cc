#include "stores/queue_view.h"

#include "base/loop.h"
#include "engines/rocksdb/kv/rocks_kv.h"
#include "queue/format/upgrade.h"
#include "queue/storage/keys.h"

namespace levee::stores {
namespace {

constexpr std::size_t kCopyChunkBytes = 4 << 20;
constexpr std::size_t kCopyMemoryBytes = 64 << 20;

Task<Result<>> copy_and_upgrade(kv::Reader& original, kv::Kv& copy) {
  for (std::optional<std::string> from = ""; from;) {
    kv::ScanChunk chunk;
    LEVEE_CO_TRY(co_await copy.transact([&](kv::Transaction& transaction) {
      chunk = original.scan_chunk({*from, queue::keys::all().end}, kCopyChunkBytes);
      for (kv::KeyValue& record : chunk.rows) {
        transaction.put(std::move(record.key), std::move(record.value));
      }
    }));
    from = std::move(chunk.next);
  }
  co_return co_await queue::upgrade_records(copy, {.step_bytes = kCopyChunkBytes});
}

}  // namespace

Result<std::unique_ptr<QueueView>> QueueView::open(rocks::Database& database) {
  auto view = std::make_unique<QueueView>();
  view->reader_.emplace(database, rocks::read_options());

  bool is_outdated = false;
  LEVEE_TRY(rocks::catch_abort([&] { is_outdated = queue::needs_upgrade(view->reader()); }));
  if (is_outdated) {
    LEVEE_TRY(view->read_from_upgraded_copy());
  }
  return view;
}

Result<> QueueView::read_from_upgraded_copy() {
  scratch_.emplace(LEVEE_TRY(ScratchFolder::create("levee-upgrade")));
  copy_ = LEVEE_TRY(
      rocks::Database::open(scratch_->path(), clock_,
                            {.memory = std::make_shared<rocks::MemoryBudget>(kCopyMemoryBytes)}));

  Loops loops(1);
  rocks::RocksKv copy(copy_);
  LEVEE_TRY(block_on(loops.at(0), copy_and_upgrade(reader(), copy)));

  reader_.emplace(*copy_, rocks::read_options());
  return {};
}

}  // namespace levee::stores
