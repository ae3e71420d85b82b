#include "kv/testing/faulty_kv.h"

namespace levee::kv {

void FaultyKv::check_reachable() const {
  if (fault_plan_.has_crashed || fault_plan_.unreachable == this) {
    throw Abort("the database is out of reach");
  }
}

Task<Result<>> FaultyKv::transact(Body body) {
  Fault mishap = Fault::kNone;

  const Result<> result = co_await inner_->transact([&](Transaction& transaction) {
    check_reachable();
    body(transaction);
    fault_plan_.footprint += transaction.bytes_touched();

    mishap = fault_plan_.fault_of(transaction);
    if (mishap == Fault::kCrashBeforeCommit || mishap == Fault::kCrashAfterCommit) {
      fault_plan_.has_crashed = true;
    }
    if (mishap == Fault::kCrashBeforeCommit || mishap == Fault::kUnknownAndLost) {
      throw Abort("the commit was lost");
    }
  });

  if (mishap != Fault::kNone) {
    co_return fail(Code::kUnknown, "the commit's result is unknown");
  }
  co_return result;
}

Task<Result<>> FaultyKv::read(Query query) {
  co_return co_await inner_->read([&](Reader& reader) {
    check_reachable();
    query(reader);
  });
}

}  // namespace levee::kv
