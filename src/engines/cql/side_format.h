#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "engines/cql/batches.h"
#include "engines/cql/session.h"
#include "messages/side.h"

// How side records lie in the tables `side` and `transient_side`. A record is one cell that starts
// with its version, so the database resolves two writes as it does for a message: see row_format.h.
namespace levee::cql {

// A list, spread over partitions by a hash of each key.
struct SpreadList {
  static SpreadList of(const messages::SideList& list);

  // The index of an account's channels. Its keys are their names, and it holds no side records.
  static SpreadList of_account(std::string_view account);

  std::string_view table() const { return is_transient ? "transient_side" : "side"; }

  // The values of the column `part`.
  std::string part_at(int index) const { return group + static_cast<char>(index); }
  std::string part_of(std::string_view key) const;

  std::string scope;
  int space = 0;
  std::string group;
  int partitions = 1;
  bool is_transient = false;
};

// Gathers writes to those tables into batches, each within one partition.
class SideBatches {
 public:
  // The timestamp with which the record wins and loses as side.h promises.
  static std::int64_t timestamp_for(const messages::SideRecord& record);

  void add(const messages::SideRecord& record) { add(record, timestamp_for(record)); }
  void add(const messages::SideRecord& record, std::int64_t timestamp);
  void add_to_account_index(std::string_view channel);

  std::vector<BoundStatement> take();

 private:
  struct Partition {
    std::string_view statement;
    Batches batches;
  };

  // Starts a row, which then needs its value, timestamp and TTL.
  Cells& start_row(const SpreadList& list, std::string_view key);

  std::map<std::tuple<int, std::string, std::string>, Partition> partitions_;
};

// Reads the cells space, part, key and value. Returns nothing for a row of the account index, and
// for one that someone has spoilt by hand.
std::optional<messages::SideRecord> read_side_record(std::string_view scope, CellReader& cells);

}  // namespace levee::cql
