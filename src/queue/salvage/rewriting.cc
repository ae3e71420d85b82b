#include "queue/salvage/rewriting.h"

namespace levee::queue {
namespace {

constexpr std::size_t kBytesAtOnce = 64 << 10;

}  // namespace

Task<Result<>> rewrite_range(kv::Kv& kv, kv::KeyRange range, RewriteRows rewrite) {
  for (std::optional<std::string> next = range.begin; next;) {
    range.begin = *next;
    LEVEE_CO_TRY(co_await kv.transact([&](kv::Transaction& transaction) {
      const kv::ScanChunk chunk = transaction.scan_chunk(range, kBytesAtOnce);
      rewrite(transaction, chunk.rows);
      next = chunk.next;
    }));
  }
  co_return Result<>();
}

Task<Result<>> erase_range(kv::Kv& kv, kv::KeyRange range) {
  return rewrite_range(kv, std::move(range), [](kv::Transaction& transaction, auto rows) {
    for (const kv::KeyValue& row : rows) {
      transaction.erase(row.key);
    }
  });
}

}  // namespace levee::queue
