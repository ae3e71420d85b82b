#include "queue/format/format_1.h"

#include <map>

#include "base/bytes.h"
#include "queue/storage/delayed_counts.h"
#include "queue/storage/keys.h"

// The old records are spelled out here as they were, so that today's are free to gain fields.
namespace levee::queue {
namespace format_1 {
namespace {

// Reads one value in format 1, and writes it in format 2.
using Shape = void (*)(ByteReader& from, ByteWriter& to);

// An integer, a boolean, an enumerator, a double, a time or a duration.
void number(ByteReader& from, ByteWriter& to) {
  to.varint(from.varint());
}

void text(ByteReader& from, ByteWriter& to) {
  to.sized(from.sized());
}

template <Shape kValue>
void optional_of(ByteReader& from, ByteWriter& to) {
  const bool is_present = from.byte() != 0;
  to.byte(is_present);
  if (is_present) {
    kValue(from, to);
  }
}

template <Shape kElement>
void list_of(ByteReader& from, ByteWriter& to) {
  const std::uint64_t size = from.varint();
  to.varint(size);
  for (std::uint64_t index = 0; index < size && from.ok(); ++index) {
    kElement(from, to);
  }
}

template <Shape... kFields>
void struct_of(ByteReader& from, ByteWriter& to) {
  to.varint(sizeof...(kFields));
  (kFields(from, to), ...);
}

constexpr Shape kOptionalNumber = optional_of<number>;
constexpr Shape kTwoNumbers = struct_of<number, number>;
constexpr Shape kThreeNumbers = struct_of<number, number, number>;
constexpr Shape kFunctionPath = struct_of<text, text, text>;

// Settings.
constexpr Shape kJobLimits = struct_of<kOptionalNumber, optional_of<kThreeNumbers>>;
constexpr Shape kBackoff = struct_of<number, number, number, number>;
constexpr Shape kAccountSettings = struct_of<kOptionalNumber, kOptionalNumber, number>;
constexpr Shape kEnvironmentSettings = struct_of<kOptionalNumber>;
constexpr Shape kFunctionSettings = struct_of<kOptionalNumber, kJobLimits, kJobLimits,
                                              kOptionalNumber, optional_of<kBackoff>, number>;
constexpr Shape kFunctionDefaults = struct_of<kFunctionSettings, number>;

// The directory, and what a database notes of itself.
constexpr Shape kDirectoryEntry = struct_of<number, kOptionalNumber, number, number>;
constexpr Shape kMove = struct_of<text, number, number, number>;
constexpr Shape kShard = struct_of<number, text, text, number>;
constexpr Shape kLoadReport =
    struct_of<number, number, number, number, list_of<struct_of<text, number>>>;
constexpr Shape kRebalancing = struct_of<number, number, list_of<number>>;
constexpr Shape kIdentity = struct_of<number, text, number, number, number>;
constexpr Shape kNotice = struct_of<number, number, list_of<struct_of<text, kFunctionPath, number>>,
                                    list_of<text>, list_of<struct_of<number, kOptionalNumber>>>;

// An account and its jobs.
constexpr Shape kAccount =
    struct_of<number, number, kAccountSettings, number, optional_of<text>, number, kThreeNumbers>;
constexpr Shape kDirtyPage = struct_of<list_of<text>, number>;
constexpr Shape kTimer =
    struct_of<list_of<struct_of<text, text>>, list_of<struct_of<kFunctionPath, text>>>;
constexpr Shape kBundle = list_of<struct_of<text, number>>;
constexpr Shape kKeyQueue =
    struct_of<list_of<kThreeNumbers>, number, kThreeNumbers, optional_of<kTwoNumbers>>;
constexpr Shape kRoundRobin =
    struct_of<number, optional_of<struct_of<kTwoNumbers, text>>, number, list_of<text>, number>;
constexpr Shape kFunction =
    struct_of<number, number, number, kThreeNumbers, number, number, optional_of<kTwoNumbers>,
              kKeyQueue, kRoundRobin, kJobLimits, optional_of<text>>;
constexpr Shape kJob =
    struct_of<text, text, text, number, number, kOptionalNumber, number, number, number, number,
              number, number, number, number, kTwoNumbers, text, number, number, text>;

// The letters that say what a key holds: its first one or two, or `a` and the one after the
// account.
std::string kind_of(std::string_view key) {
  ByteReader reader(key);
  std::string kind(reader.raw(1));

  if (kind == "a") {
    reader.name();
  }
  if (kind == "a" || kind == "d" || kind == "g" || kind == "n") {
    kind += reader.raw(1);
  }
  return kind;
}

// Null for a key whose value holds no struct.
Shape shape_of(std::string_view key) {
  static const std::map<std::string, Shape> kShapes = {
      {"ab", kBundle},
      {"ae", kEnvironmentSettings},
      {"af", kFunction},
      {"aj", kJob},
      {"al", kKeyQueue},
      {"as", kFunctionSettings},
      {"au", kTwoNumbers},
      {"da", kDirectoryEntry},
      {"dc", kTwoNumbers},
      {"dl", kLoadReport},
      {"dm", kMove},
      {"dr", kRebalancing},
      {"gf", kFunctionDefaults},
      {"gs", kShard},
      {"j", kDirtyPage},
      {"ni", kIdentity},
      {"nn", kNotice},
      {"nv", kTwoNumbers},
      {"o", kAccount},
      {"t", kTimer},
  };
  const auto shape = kShapes.find(kind_of(key));
  return shape == kShapes.end() ? nullptr : shape->second;
}

// None for a value that holds no struct, or isn't in format 1.
std::optional<std::string> convert(const kv::KeyValue& record) {
  const Shape shape = shape_of(record.key);
  if (shape == nullptr) {
    return std::nullopt;
  }

  ByteReader from(record.value);
  ByteWriter to;
  shape(from, to);
  return from.ok() && from.at_end() ? std::optional(to.take()) : std::nullopt;
}

// Converts the records of one transaction, in the order of their keys.
//
// Format 1 counts delayed jobs by account, and format 2 by function. An account's counts come
// before its jobs, so the old ones are erased before the new ones are made. The copy of an account
// that is moving here lacks some jobs, and so begins again.
class Converter {
 public:
  explicit Converter(kv::Transaction& transaction)
      : transaction_(transaction), delayed_counts_(transaction) {}

  void upgrade(const kv::KeyValue& record) {
    const std::string kind = kind_of(record.key);
    const AccountRecord& owner = owner_of(record.key);
    std::optional<std::string> value = convert(record);

    // Only a notice can be near the limit, and a server that misses one reads the pointers instead.
    const bool is_too_large = value && value->size() > kv::kMaxValueBytes;
    if (is_too_large || kind == "ac" || owner.ownership == Ownership::kCopyingIn) {
      transaction_.erase(record.key);
      return;
    }
    if (!value) {
      return;
    }

    if (kind == "aj" && !is_being_erased(owner)) {
      count_if_delayed(record.key, *value);
    } else if (kind == "o") {
      restart_copy(*value);
    }
    transaction_.put(record.key, std::move(*value));
  }

  void save() { delayed_counts_.save(); }

 private:
  static bool is_being_erased(const AccountRecord& account) {
    return account.ownership == Ownership::kFrozen && !account.cursor.value_or("").empty();
  }

  static void restart_copy(std::string& value) {
    auto account = kv::try_decode<AccountRecord>(value);
    if (account && account->ownership == Ownership::kCopyingIn) {
      account->cursor = "";
      value = kv::encode(*account);
    }
  }

  // An account's own record comes after its data, so it is still in format 1. This returns an empty
  // one for a key that is no account's data.
  const AccountRecord& owner_of(std::string_view key) {
    const std::optional<std::string> account = keys::owner_of(key);
    const auto [known, is_new] = owners_.try_emplace(account.value_or(""));
    if (is_new && account) {
      const std::string own_key = keys::account(*account);
      const auto value = convert({own_key, transaction_.get(own_key).value_or("")});
      known->second = kv::try_decode<AccountRecord>(value.value_or("")).value_or(AccountRecord{});
    }
    return known->second;
  }

  void count_if_delayed(std::string_view key, std::string_view value) {
    auto job = kv::try_decode<JobRecord>(value);
    if (job && job->is_counted_as_delayed) {
      job->name = keys::job_of(key);
      delayed_counts_.add(*job, Time::min());
    }
  }

  kv::Transaction& transaction_;
  DelayedCounts delayed_counts_;
  std::map<std::string, AccountRecord> owners_;
};

}  // namespace
}  // namespace format_1

std::optional<std::string> add_field_counts(kv::Transaction& transaction, const std::string& cursor,
                                            std::size_t bytes) {
  const kv::ScanChunk chunk = transaction.scan_chunk({cursor, keys::all().end}, bytes);

  format_1::Converter converter(transaction);
  for (const kv::KeyValue& record : chunk.rows) {
    converter.upgrade(record);
  }
  converter.save();
  return chunk.next;
}

// The directory is left out, because its entries parse in both formats.
bool has_format_1_records(kv::Reader& reader) {
  constexpr std::size_t kSampleBytes = 256 << 10;

  std::int64_t lead = 0;
  for (const char* const prefix : {"a", "g", "ni", "o"}) {
    const kv::ScanChunk sample =
        reader.scan_chunk(kv::KeyRange::starting_with(prefix), kSampleBytes);
    for (const kv::KeyValue& record : sample.rows) {
      if (format_1::shape_of(record.key) != nullptr) {
        lead += format_1::convert(record) ? 1 : -1;
      }
    }
  }
  return lead > 0;
}

}  // namespace levee::queue
