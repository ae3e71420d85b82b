#pragma once

#include <map>
#include <string>

#include "kv/kv.h"
#include "queue/check/ledger.h"
#include "queue/storage/records.h"

namespace levee::queue {

// One pass of an audit, by double entry: a record posts what it implies of the others, and they
// post the opposite. So in a sound database every sum is zero.
class Auditor {
 public:
  Auditor(kv::Reader& reader, Ledger& ledger) : reader_(reader), ledger_(ledger) {}

  // Takes every record, in the order of their keys. Throws Abort at one that is wrong by itself.
  void examine(const kv::KeyValue& row);

 private:
  using Examine = void (Auditor::*)(const kv::KeyValue&);

  // By the letters of a key that say what kind of record it is.
  static const std::map<std::string, Examine>& examiners();

  template <class Record>
  void format_only(const kv::KeyValue& row);
  void numbers(const kv::KeyValue& row);

  void flag(const kv::KeyValue& row);
  void repair(const kv::KeyValue& row);
  void set_aside(const kv::KeyValue& row);

  void board(const kv::KeyValue& row);
  void notice(const kv::KeyValue& row);
  void entry(const kv::KeyValue& row);
  void member(const kv::KeyValue& row);
  void move(const kv::KeyValue& row);
  void shard(const kv::KeyValue& row);
  void account(const kv::KeyValue& row);
  void journal_page(const kv::KeyValue& row);
  void pointer(const kv::KeyValue& row);
  void timer(const kv::KeyValue& row);

  void account_load(const kv::KeyValue& row);
  void function(const kv::KeyValue& row);
  void line(const kv::KeyValue& row);
  void seat(const kv::KeyValue& row);
  void bundle(const kv::KeyValue& row);
  void job(const kv::KeyValue& row);
  void payload_chunk(const kv::KeyValue& row);
  void grave(const kv::KeyValue& row);
  void calendar_slot(const kv::KeyValue& row);

  void post_line(const LineName& name, const LineRecord& record);
  void post_stage(const JobRecord& job);
  void post(std::string_view rule, std::string_view key, std::int64_t amount,
            std::string_view name = "");

  const AccountRecord& record_of(const std::string& account);

  // Whether the account's pointers and timers should be here now. Not so in parts of a move.
  bool is_indexed(const std::string& account);

  // Whether the last record had another prefix than this.
  bool is_first_under(const std::string& prefix) const { return !last_key_.starts_with(prefix); }

  kv::Reader& reader_;
  Ledger& ledger_;
  std::string last_key_;
  bool is_posting_ = true;  // False at the records of an account that is only partly here.

  std::optional<std::string> looked_up_;
  AccountRecord looked_up_record_;
};

}  // namespace levee::queue
