#include "queue/operations/leasing.h"

#include "queue/storage/job_records.h"
#include "queue/storage/keys.h"

namespace levee::queue {
namespace {

// Leaves room in the transaction for writing back all that was read, and the jobs.
constexpr std::size_t kMaxSearchFootprint = 2 << 20;

// A job that has left its line and holds its slots, but whose own record is still to be changed.
struct Pick {
  JobName name;
  const FunctionQueue* function = nullptr;
  std::uint64_t lease = 0;
};

struct Search {
  std::vector<Pick> picks;
  std::size_t bytes = 0;
  bool was_cut_short = false;
};

// Null if the account can't have the turn that it was picked for. Then the scanner has learnt why.
OpenAccount* account_for_turn(Books& books, Scanner& scanner, Fleet& fleet,
                              const FunctionPath& path) {
  if (books.is_shared()) {
    books.prefetch({&path, 1});
  }

  if (!books.owns(path.account)) {
    scanner.update(path, {}, books.now());
    return nullptr;
  }

  OpenAccount& account = books.account(path.account);
  if (&account.scanner != &scanner) {
    scanner.update(path, {}, books.now());
    books.function(path);  // Opening it has the scanner of its new pool told.
    books.publish();
    return nullptr;
  }

  if (account.is_blocked()) {
    scanner.park(fleet, path.account, books.now());
    return nullptr;
  }
  return &account;
}

Search pick_jobs(Books& books, Scanner& scanner, Fleet& fleet, const LeaseRequest& request,
                 const Grant& earlier) {
  const std::size_t wanted = request.max_jobs - earlier.jobs.size();
  const Time now = books.now();

  Search search;
  std::vector<FunctionPath> set_aside;

  while (search.picks.size() < wanted && fleet.has_work()) {
    if (earlier.bytes + search.bytes + kMaxPayloadBytes > kMaxReplyBytes ||
        books.transaction().bytes_touched() > kMaxSearchFootprint) {
      search.was_cut_short = true;
      break;
    }

    FunctionPath path = fleet.next(now);
    OpenAccount* const account = account_for_turn(books, scanner, fleet, path);
    if (account == nullptr) {
      continue;
    }

    FunctionQueue& function = books.function(path);
    std::optional<Ticket> ticket = function.start_next();
    if (ticket) {
      const std::uint64_t lease = books.make_lease_number();
      const Fleet::Charge charge = fleet.start_job(path, books.weights(function), now);
      scanner.begin_lease(lease, charge, now + request.duration);

      ++account->load.leased;
      search.bytes += ticket->bytes;
      search.picks.push_back({{path.account, std::move(ticket->id)}, &function, lease});
    }
    books.publish();

    // It has many keys to review before it finds a job. Others must not wait for that.
    if (!ticket && function.outlook().ready_at <= now) {
      scanner.update(path, {}, now);
      set_aside.push_back(std::move(path));
      search.was_cut_short = true;
    }
  }

  for (const FunctionPath& path : set_aside) {
    scanner.update(path, books.function(path).outlook(), now);
  }
  return search;
}

Job hand_over(Books& books, const Pick& pick, Time expires_at) {
  JobRecord job = load_listed_job(books.transaction(), pick.name);
  if (job.stage != Stage::kWaiting || job.function != pick.function->path().function) {
    throw kv::Damage(keys::job(pick.name), "a line lists a job that doesn't wait in it");
  }
  books.calendar().remove(job);

  job.stage = Stage::kLeased;
  job.has_started = true;
  job.lease = pick.lease;
  job.timer = books.timers().set(expires_at, job.name);
  store_job(books.transaction(), job);
  ++books.events().leased;

  Job leased = present(books.transaction(), std::move(job), pick.function->settings(), books.now());
  leased.lease = LeaseToken{pick.name, pick.lease, books.queue_id()}.to_text();
  return leased;
}

}  // namespace

Result<Grant> lease_jobs(Books& books, const LeaseRequest& request, const Grant& earlier) {
  // Jobs that came earlier in this transaction can be leased in it.
  books.publish();

  Scanner* const scanner = books.pools().find(request.pool);
  if (scanner == nullptr) {
    return Grant();
  }

  Fleet* const fleet = scanner->fleet(request.functions, books.now());
  if (fleet == nullptr) {
    return fail(Code::kResourceExhausted,
                "workers already ask for {} different lists of functions, which is the limit",
                Scanner::kMaxFleets);
  }
  const Search search = pick_jobs(books, *scanner, *fleet, request, earlier);

  std::vector<std::string> job_keys;
  job_keys.reserve(search.picks.size());
  for (const Pick& pick : search.picks) {
    job_keys.push_back(keys::job(pick.name));
  }
  books.transaction().prefetch(std::move(job_keys));

  Grant grant{.bytes = search.bytes, .was_cut_short = search.was_cut_short};
  grant.jobs.reserve(search.picks.size());
  for (const Pick& pick : search.picks) {
    grant.jobs.push_back(hand_over(books, pick, books.now() + request.duration));
  }
  return grant;
}

}  // namespace levee::queue
