#include "api/grpc/counted_exchange.h"

#include "base/loop.h"

namespace levee::api::rpc {
namespace {

// About what gRPC keeps for a call, beside its messages.
constexpr std::size_t kBytesPerCall = 16 << 10;

}  // namespace

Task<Result<grpc::Slice>> CountedExchange::read() {
  upload_.emplace(transfers_, from_any_thread(&CountedExchange::check_upload));
  if (!upload_->grow_to(kBytesPerCall)) {
    co_return Failure(Limits::no_room_for_transfer());
  }
  visit_.emplace(connections_, exchange_.peer(), from_any_thread(&CountedExchange::check_upload));

  Result<grpc::Slice> bytes = co_await exchange_.read();
  const std::size_t size = bytes ? bytes->size() : 0;
  visit_->received(size);
  if (!upload_->grow_to(kBytesPerCall + size) || !upload_->complete()) {
    co_return Failure(Limits::no_room_for_transfer());
  }
  co_return bytes;
}

Task<bool> CountedExchange::write(Reply reply) {
  begin_download(reply, /*may_refuse=*/false);
  const bool is_written = co_await exchange_.write(reply);
  download_.reset();
  co_return is_written;
}

Task<> CountedExchange::finish(Result<Reply> last, bool may_refuse) {
  release_request();
  release_connection();

  if (last && !begin_download(*last, may_refuse) && may_refuse) {
    last = Failure(Limits::no_room_for_transfer());
  }
  if (!last) {
    begin_download(nullptr, /*may_refuse=*/false);
  }
  co_await exchange_.finish(last);
  download_.reset();  // While the reply lives, or another could get its address.
}

// Counts what has arrived of the request, and refuses the call if there is no room for that.
void CountedExchange::check_upload() {
  if (upload_ && visit_ && !download_ && !upload_->grow_to(kBytesPerCall + visit_->bytes())) {
    begin_download(nullptr, /*may_refuse=*/false);
    exchange_.begin_finish(Failure(Limits::no_room_for_transfer()));
  }
}

// Counts what is about to be sent, until the client has taken it. If it doesn't, and the room is
// needed, the call is cancelled.
bool CountedExchange::begin_download(const Reply& reply, bool may_refuse) {
  download_.emplace(transfers_, from_any_thread(&CountedExchange::cancel));
  return download_->send(reply, kBytesPerCall, may_refuse);
}

void CountedExchange::cancel() {
  exchange_.cancel("the reply was not read in time");
}

std::function<void()> CountedExchange::from_any_thread(void (CountedExchange::*step)()) {
  return [&loop = Loop::current(), weak = std::weak_ptr(self_), step] {
    loop.post([weak, step] {
      if (const auto self = weak.lock()) {
        std::invoke(step, *self);
      }
    });
  };
}

}  // namespace levee::api::rpc
