#include "queue/moves/relocation.h"

#include "kv/codec.h"
#include "queue/directory/identity.h"
#include "queue/storage/keys.h"

namespace levee::queue {
namespace {

constexpr std::size_t kRelocationPageBytes = 512 << 10;

using State = Identity::State;

Task<Result<Identity>> read_identity(kv::Kv& kv) {
  Identity identity;
  LEVEE_CO_TRY(co_await kv.read(
      [&](kv::Reader& reader) { identity = kv::load<Identity>(reader, keys::identity()); }));
  co_return identity;
}

// The identity is the one record that differs between the two.
kv::ScanChunk take_page(kv::Reader& reader, const std::string& from) {
  kv::ScanChunk page = reader.scan_chunk({from, keys::all().end}, kRelocationPageBytes);
  std::erase_if(page.rows,
                [own = keys::identity()](const kv::KeyValue& row) { return row.key == own; });
  return page;
}

Task<Result<kv::ScanChunk>> read_page_of(kv::Kv& kv, const std::string& from) {
  kv::ScanChunk page;
  LEVEE_CO_TRY(co_await kv.read([&](kv::Reader& reader) { page = take_page(reader, from); }));
  co_return page;
}

Task<Result<>> write_as(kv::Kv& to, const Identity& filling, kv::Kv::Body body) {
  co_return co_await to.transact([&](kv::Transaction& transaction) {
    if (kv::load<Identity>(transaction, keys::identity()) != filling) {
      throw kv::Abort("another relocation has taken over the new database");
    }
    body(transaction);
  });
}

Task<Result<>> claim(kv::Kv& to, const Identity& filling) {
  bool is_free = false;
  LEVEE_CO_TRY(co_await to.transact([&](kv::Transaction& transaction) {
    const auto found = kv::load<Identity>(transaction, keys::identity());
    is_free = (found.state == State::kFilling && found.database == filling.database) ||
              transaction.scan(keys::all(), 1, kv::Isolation::kSerializable).empty();
    if (is_free) {
      kv::store(transaction, keys::identity(), filling);
    }
  }));

  if (!is_free) {
    co_return fail(Code::kFailedPrecondition, "the new database isn't empty");
  }
  co_return Result<>();
}

// The old database may have been in use since an earlier attempt.
Task<Result<>> erase_earlier_attempt(kv::Kv& to, const Identity& filling) {
  for (std::optional<std::string> from = keys::all().begin; from;) {
    kv::ScanChunk page;
    LEVEE_CO_TRY(co_await write_as(to, filling, [&](kv::Transaction& transaction) {
      page = take_page(transaction, *from);
      for (const kv::KeyValue& row : page.rows) {
        transaction.erase(row.key);
      }
    }));
    from = std::move(page.next);
  }
  co_return Result<>();
}

Task<Result<>> copy_records(kv::Kv& old, kv::Kv& to, const Identity& filling) {
  for (std::optional<std::string> from = keys::all().begin; from;) {
    kv::ScanChunk page = LEVEE_CO_TRY(co_await read_page_of(old, *from));
    LEVEE_CO_TRY(co_await write_as(to, filling, [&](kv::Transaction& transaction) {
      for (const kv::KeyValue& row : page.rows) {
        transaction.put(row.key, row.value);
      }
    }));
    from = std::move(page.next);
  }
  co_return Result<>();
}

Task<Result<Relocated>> compare_records(kv::Kv& old, kv::Kv& to, std::string tier) {
  Relocated compared{.tier = std::move(tier)};

  for (std::optional<std::string> from = keys::all().begin; from;) {
    kv::ScanChunk page = LEVEE_CO_TRY(co_await read_page_of(old, *from));

    std::vector<kv::KeyValue> copies;
    LEVEE_CO_TRY(co_await to.read([&](kv::Reader& reader) {
      // With room for the identity, and for one record too many.
      copies = reader.scan({*from, page.next.value_or(keys::all().end)}, page.rows.size() + 2,
                           kv::Isolation::kSnapshot);
    }));
    std::erase_if(copies,
                  [own = keys::identity()](const kv::KeyValue& row) { return row.key == own; });
    if (copies != page.rows) {
      co_return fail(Code::kUnavailable, "the copy differs from the original");
    }

    for (const kv::KeyValue& row : page.rows) {
      ++compared.records;
      compared.bytes += row.key.size() + row.value.size();
    }
    from = std::move(page.next);
  }
  co_return compared;
}

Identity in_state(Identity identity, State state) {
  identity.state = state;
  return identity;
}

}  // namespace

Task<Result<Relocated>> relocate(kv::Kv& from, kv::Kv& to, std::uint64_t attempt) {
  const Identity old = LEVEE_CO_TRY(co_await read_identity(from));
  if (!old.exists() || old.state == State::kFilling) {
    co_return fail(Code::kFailedPrecondition, "the old database holds no queue");
  }

  Identity filling = in_state(old, State::kFilling);
  if (old.state == State::kLive) {
    filling.relocation = attempt;
    LEVEE_CO_TRY(co_await claim(to, filling));
    LEVEE_CO_TRY(co_await erase_earlier_attempt(to, filling));
    LEVEE_CO_TRY(co_await copy_records(from, to, filling));
  } else if (const Identity found = LEVEE_CO_TRY(co_await read_identity(to)); found != filling) {
    co_return fail(Code::kFailedPrecondition, "the queue has already been relocated to {} database",
                   found == in_state(old, State::kLive) ? "that" : "another");
  }

  Relocated relocated = LEVEE_CO_TRY(co_await compare_records(from, to, old.tier));

  LEVEE_CO_TRY(co_await from.transact([&](kv::Transaction& transaction) {
    kv::store(transaction, keys::identity(), in_state(filling, State::kRetired));
  }));
  LEVEE_CO_TRY(co_await write_as(to, filling, [&](kv::Transaction& transaction) {
    kv::store(transaction, keys::identity(), in_state(filling, State::kLive));
  }));
  co_return relocated;
}

}  // namespace levee::queue
