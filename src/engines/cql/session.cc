#include "engines/cql/session.h"

#include <map>
#include <set>
#include <thread>

#include <absl/strings/str_replace.h>
#include <cql_driver.rs.h>
#include <cxx.h>

#include "base/text.h"

namespace levee::cql {
namespace {

using driver::Reply;

constexpr std::size_t kRowsPerPage = 5000;
constexpr unsigned kCoresPerDriverThread = 4;

// The error codes that one kind of operation returns for the driver's failures.
struct FailureCodes {
  Code unknown;
  Code refused;
};

constexpr FailureCodes kForSetup = {Code::kUnavailable, Code::kFailedPrecondition};
constexpr FailureCodes kForReads = {Code::kUnavailable, Code::kUnavailable};
constexpr FailureCodes kForWrites = {Code::kUnknown, Code::kUnavailable};

class Resumer final : public driver::Completion {
 public:
  Resumer(Reply& reply, Callback resume) : reply_(reply), resume_(std::move(resume)) {}

  void complete(Reply reply) override {
    reply_ = std::move(reply);
    resume_();
  }

 private:
  Reply& reply_;
  Callback resume_;
};

rust::Slice<const std::uint8_t> as_slice(std::string_view bytes) {
  return {reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size()};
}

std::string as_string(const rust::Vec<std::uint8_t>& bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

// Hands `start` a completion to give to the driver, and waits until the driver calls it.
template <class Start>
Task<Result<Rows>> call_driver(FailureCodes codes, Start start) {
  Reply reply{};
  co_await suspend(
      [&](Callback resume) { start(std::make_unique<Resumer>(reply, std::move(resume))); });

  Code code = Code::kUnavailable;
  switch (reply.failure) {
    case driver::Failure::None:
      co_return Rows{as_string(reply.cells), as_string(reply.paging_state)};
    case driver::Failure::Unknown:
      code = codes.unknown;
      break;
    case driver::Failure::Refused:
      code = codes.refused;
      break;
    case driver::Failure::Unavailable:
      break;
  }
  co_return fail(code, "CQL cluster: {}", printable(std::string(reply.message)));
}

// Local quorums in two datacenters don't overlap, so the driver must never pick one by itself.
Result<Datacenter> choose_datacenter(const Rows& nodes, const std::string& wanted,
                                     std::string_view flag) {
  std::map<std::string, std::vector<std::string_view>> racks_of_nodes;
  for (CellReader reader = nodes.reader(); !reader.at_end();) {
    const std::optional<std::string_view> name = reader.text();
    const std::string_view rack = reader.text().value_or("");
    if (name) {
      racks_of_nodes[std::string(*name)].push_back(rack);
    }
  }

  const bool is_only = wanted.empty() && racks_of_nodes.size() == 1;
  const auto chosen = is_only ? racks_of_nodes.begin() : racks_of_nodes.find(wanted);
  if (chosen != racks_of_nodes.end()) {
    const auto& [name, racks] = *chosen;
    return Datacenter{.name = name,
                      .nodes = static_cast<int>(racks.size()),
                      .racks = static_cast<int>(std::set(racks.begin(), racks.end()).size())};
  }

  std::vector<std::string> names;
  names.reserve(racks_of_nodes.size());
  for (const auto& [name, racks] : racks_of_nodes) {
    names.push_back(quote(name));
  }
  return invalid("{} must name one of the cluster's datacenters ({}), got {}", flag,
                 fmt::join(names, ", "), quote(wanted));
}

Counter& statement_counter(Metrics& metrics, const std::string& kind) {
  return metrics.counter("levee_cql_statements_total",
                         "Statements and batches sent to ScyllaDB or Cassandra", {{"kind", kind}});
}

}  // namespace

struct Session::Driver {
  rust::Box<driver::Driver> rust;
};

Result<std::unique_ptr<Session>> Session::create(const Url& url,
                                                 const ConnectOptions& connect_options,
                                                 Metrics& metrics) {
  LEVEE_TRY(connect_options.check());

  driver::Options options = {
      .user = connect_options.user,
      .password = connect_options.password,
      .tls = connect_options.tls || !connect_options.tls_ca_file.empty() ||
             !connect_options.tls_certificate_file.empty(),
      .tls_ca_file = connect_options.tls_ca_file,
      .tls_certificate_file = connect_options.tls_certificate_file,
      .tls_key_file = connect_options.tls_key_file,
      .timeout_ms = static_cast<std::uint64_t>(connect_options.timeout_ms),
      .threads = std::max(1U, std::thread::hardware_concurrency() / kCoresPerDriverThread),
  };
  for (const std::string& node : url.nodes) {
    options.nodes.push_back(node);
  }

  try {
    auto started = std::make_unique<Driver>(Driver{driver::start_driver(options)});
    return std::unique_ptr<Session>(new Session(std::move(started), url, connect_options, metrics));
  } catch (const rust::Error& error) {
    return invalid("{}", error.what());
  }
}

Session::Session(std::unique_ptr<Driver> driver, const Url& url,
                 const ConnectOptions& connect_options, Metrics& metrics)
    : driver_(std::move(driver)),
      quoted_keyspace_(fmt::format("\"{}\"", url.keyspace)),
      datacenter_(connect_options.datacenter),
      datacenter_flag_(connect_options.flag_prefix + "-datacenter"),
      reads_(statement_counter(metrics, "read")),
      writes_(statement_counter(metrics, "write")) {}

Session::~Session() = default;

Task<Result<Datacenter>> Session::connect() {
  const Rows nodes = LEVEE_CO_TRY(co_await call_driver(
      kForSetup, [this](auto completion) { driver_->rust->connect(std::move(completion)); }));

  Datacenter local = LEVEE_CO_TRY(choose_datacenter(nodes, datacenter_, datacenter_flag_));
  driver_->rust->use_datacenter(local.name);
  co_return local;
}

Task<Result<Rows>> Session::read(std::string_view statement, Cells values) {
  Rows rows = LEVEE_CO_TRY(co_await read_page(statement, values, kRowsPerPage, ""));
  while (!rows.paging_state.empty()) {
    Rows page =
        LEVEE_CO_TRY(co_await read_page(statement, values, kRowsPerPage, rows.paging_state));
    rows.cells += page.cells;
    rows.paging_state = std::move(page.paging_state);
  }
  co_return rows;
}

Task<Result<Rows>> Session::read_if_allowed(std::string_view statement) {
  reads_.Increment();

  const std::string text = with_keyspace(statement);
  const driver::Request request = {.text = text, .page_rows = kRowsPerPage};
  Result<Rows> rows = co_await call_driver(
      kForSetup, [&](auto completion) { driver_->rust->execute(request, std::move(completion)); });

  const bool is_refused = !rows && rows.error().code == kForSetup.refused;
  co_return is_refused ? Rows() : std::move(rows);
}

Task<Result<Rows>> Session::read_page(std::string_view statement, Cells values, std::size_t limit,
                                      std::string paging_state) {
  reads_.Increment();

  const std::string text = with_keyspace(statement);
  const driver::Request request = {
      .text = text,
      .values = as_slice(values.bytes()),
      .page_rows = static_cast<std::int32_t>(limit),
      .paging_state = as_slice(paging_state),
  };
  co_return co_await call_driver(
      kForReads, [&](auto completion) { driver_->rust->execute(request, std::move(completion)); });
}

Task<Result<>> Session::write(std::string_view statement, Cells values) {
  writes_.Increment();

  const std::string text = with_keyspace(statement);
  const driver::Request request = {
      .text = text,
      .values = as_slice(values.bytes()),
      .page_rows = kRowsPerPage,
  };
  LEVEE_CO_TRY(co_await call_driver(kForWrites, [&](auto completion) {
    driver_->rust->execute(request, std::move(completion));
  }));
  co_return Result<>();
}

Task<Result<>> Session::change_schema(std::string_view statement) {
  LEVEE_CO_TRY(co_await call_driver(kForSetup, [&](auto completion) {
    driver_->rust->change_schema(with_keyspace(statement), std::move(completion));
  }));
  co_return Result<>();
}

std::string Session::with_keyspace(std::string_view statement) const {
  return absl::StrReplaceAll({statement.data(), statement.size()},
                             {{"$keyspace", quoted_keyspace_}});
}

}  // namespace levee::cql
