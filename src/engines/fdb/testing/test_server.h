#pragma once

#include <string>

#include <sys/types.h>

#include "base/testing/support.h"

namespace levee::fdb {

// An fdbserver that belongs to one test, which may kill it. It listens on a free loopback port.
class TestServer {
 public:
  // Whether fdbserver and fdbcli are on PATH.
  static bool is_installed();

  // Starts the server, and creates its database.
  TestServer();
  TestServer(const TestServer&) = delete;
  ~TestServer() { kill(); }

  std::string cluster_file() const { return folder_.path() / "fdb.cluster"; }

  // Restarts the server with the same port and data. Returns before it serves.
  void start();
  void kill();

  // A frozen server keeps its connections, and answers nothing.
  void freeze() const;
  void thaw() const;

 private:
  TemporaryFolder folder_;
  std::string address_;
  pid_t process_ = 0;
};

}  // namespace levee::fdb
