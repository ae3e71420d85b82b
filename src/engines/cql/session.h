#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/metrics.h"
#include "base/result.h"
#include "base/task.h"
#include "engines/cql/cells.h"
#include "engines/cql/options.h"

namespace levee::cql {

// The cells of some rows, row after row.
struct Rows {
  std::string cells;
  std::string paging_state;  // Empty after the last page.

  CellReader reader() const& { return CellReader(cells); }
  CellReader reader() && = delete;
};

struct BoundStatement {
  std::string_view text;
  Cells values;
};

struct Datacenter {
  std::string name;
  int nodes = 0;
  int racks = 0;
};

// A connection to one keyspace of a cluster, through ScyllaDB's driver. Statements run at local
// quorum, must be idempotent, and say `$keyspace` where the keyspace's name goes. Their text must
// outlive the call. Any loop may call it; destroy it only when no call is under way.
class Session {
 public:
  // Doesn't use the network.
  static Result<std::unique_ptr<Session>> create(const Url& url,
                                                 const ConnectOptions& connect_options,
                                                 Metrics& metrics);
  ~Session();

  // Must succeed once before any statement; from then on the driver reconnects by itself. Fails
  // with kUnavailable where waiting may help, and with another code where settings must change.
  Task<Result<Datacenter>> connect();

  // All the rows of a SELECT, which should therefore have a bound.
  Task<Result<Rows>> read(std::string_view statement, Cells values);

  // Returns the first rows of a SELECT, or none if the table doesn't exist or this role may not
  // read it.
  Task<Result<Rows>> read_if_allowed(std::string_view statement);

  // Up to `limit` rows, from where an earlier page's `paging_state` left off. A page can be short,
  // or empty, while more follows.
  Task<Result<Rows>> read_page(std::string_view statement, Cells values, std::size_t limit,
                               std::string paging_state);

  // `values` may hold several rows of one partition, which are then written as one batch. Fails
  // with kUnknown if the write may have been applied.
  Task<Result<>> write(std::string_view statement, Cells values);

  // Returns once the nodes agree on the new schema.
  Task<Result<>> change_schema(std::string_view statement);

 private:
  struct Driver;

  Session(std::unique_ptr<Driver> driver, const Url& url, const ConnectOptions& connect_options,
          Metrics& metrics);

  std::string with_keyspace(std::string_view statement) const;

  std::unique_ptr<Driver> driver_;
  std::string quoted_keyspace_;
  std::string datacenter_;
  std::string datacenter_flag_;
  Counter& reads_;
  Counter& writes_;
};

}  // namespace levee::cql
