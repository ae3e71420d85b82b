#pragma once

#include <map>
#include <string>

#include "queue/kv.h"
#include "queue/ledger.h"
#include "queue/records.h"

namespace levee::queue {

// One pass of an audit, by double entry: a record posts what it implies of the others, and they
// post the opposite. So in a sound database every sum is zero.
class Auditor {
 public:
  Auditor(Reader& reader, Ledger& ledger) : reader_(reader), ledger_(ledger) {}

  // Takes every record, in the order of their keys. Throws Abort at one that is wrong by itself.
  void examine(const Row& row);

 private:
  using Examine = void (Auditor::*)(const Row&);

  // By the letters of a key that say what kind of record it is.
  static const std::map<std::string, Examine>& examiners();

  template <class Record>
  void format_only(const Row& row);
  void numbers(const Row& row);

  void flag(const Row& row);
  void repair(const Row& row);
  void set_aside(const Row& row);

  void board(const Row& row);
  void notice(const Row& row);
  void entry(const Row& row);
  void member(const Row& row);
  void move(const Row& row);
  void shard(const Row& row);
  void account(const Row& row);
  void journal_page(const Row& row);
  void pointer(const Row& row);
  void timer(const Row& row);

  void account_load(const Row& row);
  void function(const Row& row);
  void line(const Row& row);
  void seat(const Row& row);
  void bundle(const Row& row);
  void job(const Row& row);
  void payload_chunk(const Row& row);
  void grave(const Row& row);
  void calendar_slot(const Row& row);

  void post_line(const LineName& name, const LineRecord& record);
  void post_stage(const JobRecord& job);
  void post(std::string_view rule, std::string_view key, std::int64_t amount,
            std::string_view name = "");

  const AccountRecord& record_of(const std::string& account);

  // Whether the account's pointers and timers should be here now. Not so in parts of a move.
  bool is_indexed(const std::string& account);

  // Whether the last record had another prefix than this.
  bool is_first_under(const std::string& prefix) const { return !last_key_.starts_with(prefix); }

  Reader& reader_;
  Ledger& ledger_;
  std::string last_key_;
  bool is_posting_ = true;  // False at the records of an account that is only partly here.

  std::optional<std::string> looked_up_;
  AccountRecord looked_up_record_;
};

}  // namespace levee::queue
