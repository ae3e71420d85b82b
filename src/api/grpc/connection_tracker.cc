#include "api/grpc/connection_tracker.h"

#include <absl/strings/str_replace.h>

#include "api/grpc/unowned_socket.h"

namespace levee::api::rpc {
namespace {

// As gRPC names a peer, once its brackets are decoded: "ipv4:10.0.0.1:4000", "ipv6:[::1]:4000".
std::string name_of(const boost::asio::ip::tcp::endpoint& endpoint) {
  boost::asio::ip::address host = endpoint.address();
  if (host.is_v6() && host.to_v6().is_v4_mapped()) {
    host = make_address_v4(boost::asio::ip::v4_mapped, host.to_v6());
  }
  return host.is_v4() ? fmt::format("ipv4:{}:{}", host.to_string(), endpoint.port())
                      : fmt::format("ipv6:[{}]:{}", host.to_string(), endpoint.port());
}

std::string decoded(std::string name) {
  if (name.contains('%')) {
    absl::StrReplaceAll({{"%5B", "["}, {"%5D", "]"}, {"%25", "%"}}, &name);
  }
  return name;
}

}  // namespace

struct ConnectionTracker::Connection {
  // Call this when no request is arriving. Otherwise headers and pings would add up, and be
  // attributed to the next request.
  void discard_unattributed() { bytes_attributed = socket.bytes_received(); }

  std::string name;
  UnownedSocket socket;

  ConnectionList* list = nullptr;  // Null once it is forgotten.
  ConnectionList::iterator position;

  std::size_t answering = 0;
  std::list<ActiveCall*> uploads;
  std::int64_t bytes_attributed = 0;  // Out of those that the socket has received.
  bool needs_measuring = false;
};

bool ConnectionTracker::admit(Socket& socket) {
  boost::system::error_code error;
  const std::string name = name_of(socket.remote_endpoint(error));
  if (error) {
    return false;
  }

  const std::scoped_lock lock(mutex_);
  if (const auto earlier = by_name_.find(name); earlier != by_name_.end()) {
    forget(*earlier->second);
  }

  if (by_name_.size() >= admission_.max_connections()) {
    admission_.count_shed_connection();
    if (idle_.empty()) {
      return false;
    }
    idle_.front()->socket.shut_down();
    forget(*idle_.front());
  }

  const auto connection = std::make_shared<Connection>(name, UnownedSocket(socket.native_handle()));
  connection->list = &idle_;
  connection->position = idle_.insert(idle_.end(), connection);
  by_name_.emplace(name, connection);
  return true;
}

void ConnectionTracker::measure_uploads() {
  std::vector<std::function<void()>> callbacks;
  {
    const std::scoped_lock lock(mutex_);
    std::erase_if(to_measure_, [](const std::shared_ptr<Connection>& connection) {
      connection->needs_measuring = !connection->uploads.empty();
      if (!connection->needs_measuring) {
        connection->discard_unattributed();
      }
      return !connection->needs_measuring;
    });

    for (const std::shared_ptr<Connection>& connection : to_measure_) {
      const std::int64_t unattributed =
          connection->socket.bytes_received() - connection->bytes_attributed;
      const std::int64_t each = unattributed / std::ssize(connection->uploads);
      if (each <= 0) {
        continue;
      }

      for (ActiveCall* const call : connection->uploads) {
        call->bytes_ += each;
        connection->bytes_attributed += each;
        callbacks.emplace_back(call->on_growth_);
      }
    }
  }

  for (const std::function<void()>& callback : callbacks) {
    callback();
  }
}

void ConnectionTracker::forget_closed() {
  std::unique_lock lock(mutex_);
  std::vector<std::shared_ptr<Connection>> closed(idle_.begin(), idle_.end());
  lock.unlock();

  std::erase_if(closed, [](const std::shared_ptr<Connection>& connection) {
    return connection->socket.is_open();
  });

  lock.lock();
  for (const std::shared_ptr<Connection>& connection : closed) {
    forget(*connection);
  }
}

void ConnectionTracker::move(Connection& connection, ConnectionList& list) {
  if (connection.list != nullptr) {
    list.splice(list.end(), *connection.list, connection.position);
    connection.list = &list;
  }
}

void ConnectionTracker::forget(Connection& connection) {
  if (connection.list != nullptr) {
    by_name_.erase(connection.name);
    std::exchange(connection.list, nullptr)->erase(connection.position);
  }
}

ConnectionTracker::ActiveCall::ActiveCall(ConnectionTracker& tracker, std::string peer,
                                          std::function<void()> on_growth)
    : tracker_(tracker), on_growth_(std::move(on_growth)) {
  const std::string name = decoded(std::move(peer));

  const std::scoped_lock lock(tracker_.mutex_);
  const auto found = tracker_.by_name_.find(name);
  if (found == tracker_.by_name_.end()) {
    return;
  }

  connection_ = found->second;
  upload_ = connection_->uploads.insert(connection_->uploads.end(), this);
  if (!std::exchange(connection_->needs_measuring, true)) {
    tracker_.to_measure_.push_back(connection_);
  }
}

ConnectionTracker::ActiveCall::~ActiveCall() {
  if (!connection_) {
    return;
  }

  const std::scoped_lock lock(tracker_.mutex_);
  if (!is_received_) {
    end_upload();
  } else if (--connection_->answering == 0) {
    tracker_.move(*connection_, tracker_.idle_);
  }
}

void ConnectionTracker::ActiveCall::received(std::size_t bytes) {
  if (!connection_) {
    return;
  }

  const std::scoped_lock lock(tracker_.mutex_);
  connection_->bytes_attributed += static_cast<std::int64_t>(bytes) - bytes_;
  end_upload();

  is_received_ = true;
  ++connection_->answering;
  tracker_.move(*connection_, tracker_.busy_);
}

void ConnectionTracker::ActiveCall::end_upload() {
  connection_->uploads.erase(upload_);

  // Discarding takes a system call, so after a request that was too brief to be measured, it is
  // left to the next `measure_uploads`.
  if (connection_->uploads.empty() && bytes_ > 0) {
    connection_->discard_unattributed();
  }
}

}  // namespace levee::api::rpc
