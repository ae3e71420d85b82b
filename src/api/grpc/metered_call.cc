#include "api/grpc/metered_call.h"

#include "base/loop.h"

namespace levee::api::rpc {
namespace {

// About what gRPC keeps for a call, beside its messages.
constexpr std::size_t kBytesPerCall = 16 << 10;

Reply joined(std::span<const Reply> frames) {
  std::string bytes;
  for (const Reply& frame : frames) {
    bytes += *frame;
  }
  return std::make_shared<const std::string>(std::move(bytes));
}

}  // namespace

Task<Result<grpc::Slice>> MeteredCall::read() {
  upload_.emplace(transfers_, post_to_loop(&MeteredCall::check_upload));
  if (!upload_->grow_to(kBytesPerCall)) {
    co_return Failure(AdmissionControl::transfer_dropped_error());
  }
  active_call_.emplace(connections_, server_call_.peer(), post_to_loop(&MeteredCall::check_upload));

  Result<grpc::Slice> bytes = co_await server_call_.read();
  const std::size_t size = bytes ? bytes->size() : 0;
  active_call_->received(size);
  if (!upload_->grow_to(kBytesPerCall + size) || !upload_->complete()) {
    co_return Failure(AdmissionControl::transfer_dropped_error());
  }
  co_return bytes;
}

Task<bool> MeteredCall::write(std::span<const Reply> frames) {
  const Reply reply = frames.size() == 1 ? frames.front() : joined(frames);
  begin_download(reply, /*may_refuse=*/false);
  const bool is_written = co_await server_call_.write(reply);
  download_.reset();
  co_return is_written;
}

Task<> MeteredCall::finish(Result<Reply> last, bool may_refuse) {
  release_request();
  release_connection();

  if (last && !begin_download(*last, may_refuse) && may_refuse) {
    last = Failure(AdmissionControl::transfer_dropped_error());
  }
  if (!last) {
    begin_download(nullptr, /*may_refuse=*/false);
  }
  co_await server_call_.finish(last);
  download_.reset();  // Before the reply is freed, since another could get its address.
}

// Counts what has arrived of the request, and refuses the call if that exceeds the budget.
void MeteredCall::check_upload() {
  if (upload_ && active_call_ && !download_ &&
      !upload_->grow_to(kBytesPerCall + active_call_->bytes())) {
    begin_download(nullptr, /*may_refuse=*/false);
    server_call_.begin_finish(Failure(AdmissionControl::transfer_dropped_error()));
  }
}

// Counts what is about to be sent, until the client has read it. If the client stalls and the
// budget runs out, the call is cancelled.
bool MeteredCall::begin_download(const Reply& reply, bool may_refuse) {
  download_.emplace(transfers_, post_to_loop(&MeteredCall::cancel));
  return download_->send(reply, kBytesPerCall, may_refuse);
}

void MeteredCall::cancel() {
  server_call_.cancel("the reply was not read in time");
}

std::function<void()> MeteredCall::post_to_loop(void (MeteredCall::*step)()) {
  return [&loop = Loop::current(), weak = std::weak_ptr(self_), step] {
    loop.post([weak, step] {
      if (const auto self = weak.lock()) {
        std::invoke(step, *self);
      }
    });
  };
}

}  // namespace levee::api::rpc
