#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "api/grpc/connections.h"
#include "api/grpc/exchange.h"

namespace levee::api::rpc {

// An Exchange whose request and replies count as transfers, so that a client that stalls loses its
// call when the room is needed. It belongs to the exchange's loop, and must live until `finish`
// returns.
class CountedExchange final : public Stream {
 public:
  CountedExchange(Exchange& exchange, Transfers& transfers, Connections& connections)
      : exchange_(exchange), transfers_(transfers), connections_(connections) {}

  // Reads the request. From then on the call keeps its connection from being closed.
  Task<Result<grpc::Slice>> read();

  // The request's bytes have been freed, and count no longer.
  void release_request() { upload_.reset(); }

  // The connection may now be closed to make way for another.
  void release_connection() { visit_.reset(); }

  Task<bool> write(Reply reply) override;

  // Sends the last reply, if it isn't null, and the status. A reply that finds no room is replaced
  // by a refusal only if `may_refuse`, which is for calls that have written nothing.
  Task<> finish(Result<Reply> last, bool may_refuse);

 private:
  void check_upload();
  bool begin_download(const Reply& reply, bool may_refuse);
  void cancel();

  // Gives a function that has `step` run on this loop, unless the call has ended by then.
  std::function<void()> from_any_thread(void (CountedExchange::*step)());

  Exchange& exchange_;
  Transfers& transfers_;
  Connections& connections_;
  const std::shared_ptr<CountedExchange*> self_ = std::make_shared<CountedExchange*>(this);

  std::optional<Transfer> upload_;
  std::optional<Connections::Visit> visit_;
  std::optional<Transfer> download_;
};

}  // namespace levee::api::rpc
