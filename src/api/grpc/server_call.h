#pragma once

#include <stop_token>
#include <string>
#include <string_view>

#include <grpcpp/server_context.h>
#include <grpcpp/support/async_stream.h>
#include <grpcpp/support/byte_buffer.h>

#include "api/call.h"
#include "api/grpc/event_queue.h"

namespace levee::api::rpc {

// One gRPC call, whose messages are raw bytes, so a page that is already encoded is sent as it is.
// It belongs to the loop that it arrived on, and once it has arrived, must live until `finish`
// returns.
//
// Every call is served as a two-way stream, which on the wire is no different. gRPC would read the
// whole of a unary request before Levee could check its token or count it.
class ServerCall {
 public:
  // `may_wait` says whether the handler needs to be told when the client has gone.
  explicit ServerCall(bool may_wait);

  // Empty if it is absent.
  std::string_view metadata(const char* key) const;
  std::string peer() const { return context_.peer(); }

  // A stop is requested when the client has gone. The source has no state unless the call may wait.
  std::stop_source& stop_source() { return stop_; }

  // Reads the request. Its bytes may be in the slice itself. After a large request, the caller
  // works for `tenant_of_upload`.
  Task<Result<grpc::Slice>> read();

  // Waits while the client is behind. Returns false if it has gone.
  Task<bool> write(Reply reply);

  // Sends the last reply, if it isn't null, and the status. That also ends a read. Only the first
  // call counts.
  void begin_finish(const Result<Reply>& last);

  // The same, and waits until gRPC is done with the call.
  Task<> finish(const Result<Reply>& last);

  // Discards whatever the client has not yet read.
  void cancel(const char* why);

 private:
  friend class RawService;

  grpc::ServerContext context_;
  grpc::ServerAsyncReaderWriter<grpc::ByteBuffer, grpc::ByteBuffer> stream_{&context_};
  std::stop_source stop_{std::nostopstate};
  bool is_finishing_ = false;

  Event step_done_;  // The arrival, the read or a write.
  Event finished_;
  Event closed_;  // By either side. Used only if the call may wait.
};

inline std::string_view text_of(const grpc::Slice& bytes) {
  return {reinterpret_cast<const char*>(bytes.begin()), bytes.size()};
}

}  // namespace levee::api::rpc
