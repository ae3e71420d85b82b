#include "kv/testing/faulty_kv.h"

namespace levee::kv {

void FaultyKv::check_reachable() const {
  if (fault_plan_.has_crashed || fault_plan_.unreachable == this) {
    throw Abort("the database is out of reach");
  }
}

Task<Result<>> FaultyKv::transact(Body body) {
  Fault fault = Fault::kNone;

  ++fault_plan_.calls_under_way;
  const Result<> result = co_await inner_->transact([&](Transaction& transaction) {
    check_reachable();
    body(transaction);
    fault_plan_.bytes_touched += transaction.bytes_touched();

    fault = fault_plan_.fault_of(transaction);
    if (fault == Fault::kCrashBeforeCommit || fault == Fault::kCrashAfterCommit) {
      fault_plan_.has_crashed = true;
    }
    if (fault == Fault::kCrashBeforeCommit || fault == Fault::kUnknownAndLost) {
      throw Abort("the commit was lost");
    }
  });
  --fault_plan_.calls_under_way;

  if (fault != Fault::kNone) {
    co_return fail(Code::kUnknown, "the commit's result is unknown");
  }
  co_return result;
}

Task<Result<>> FaultyKv::read(Query query) {
  ++fault_plan_.calls_under_way;
  const Result<> result = co_await inner_->read([&](Reader& reader) {
    check_reachable();
    query(reader);
  });
  --fault_plan_.calls_under_way;
  co_return result;
}

}  // namespace levee::kv
