#include "api/http/router.h"

#include <algorithm>
#include <ranges>

#include <absl/container/inlined_vector.h>
#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <boost/url/parse.hpp>
#include <boost/url/url_view.hpp>

#include "api/access/confinement.h"
#include "api/admission/tenant.h"
#include "api/http/common_headers.h"
#include "api/http/openapi.h"
#include "base/offload.h"
#include "base/text.h"
#include "wire/field_text.h"
#include "wire/json_reader.h"

namespace levee::api::http {
namespace {

// A tenant that has more tasks than this waiting on a loop is flooding it.
constexpr std::size_t kMaxUnchargedReads = 256;

constexpr std::string_view kTokenParameter = "token";

Response text_page(std::string_view content_type, std::string text) {
  return {.content_type = content_type, .body = std::make_shared<std::string>(std::move(text))};
}

Task<Response> fixed_page(Response response) {
  co_return response;
}

Task<Response> metrics_page(const Metrics& metrics, const Dispatcher& dispatcher) {
  Metrics scrape;
  for (const Dispatcher::Collector& collect : dispatcher.collectors()) {
    co_await collect(scrape);
  }
  co_return text_page("text/plain; version=0.0.4; charset=utf-8",
                      metrics.render() + scrape.render());
}

// Whether the target is only a path, with nothing to decode. Most are, and need no URL parser.
bool is_plain_path(std::string_view target) {
  const auto is_plain = [](char each) {
    return absl::ascii_isalnum(each) || each == '/' || each == '-' || each == '_';
  };
  return target.starts_with("/v1/") && std::ranges::all_of(target, is_plain);
}

// The body may have set the field already, which is fine if the two agree.
Result<> set_from_url(wire::Proto& message, const wire::Field& field, std::string_view text) {
  if (field.is_repeated() || !message.GetReflection()->HasField(message, &field)) {
    return wire::set_from_text(message, field, text);
  }

  const std::string before = message.SerializeAsString();
  LEVEE_TRY(wire::set_from_text(message, field, text));
  if (message.SerializeAsString() != before) {
    return invalid("{} is given twice, with different values", field.name());
  }
  return {};
}

// An EventSource reconnects to its first URL, so its header must win over the `after` there.
Result<> resume_from(std::string_view last_event_id, const Operation& operation,
                     wire::Proto& message) {
  if (last_event_id.empty() || !operation.stream_handler) {
    return {};
  }
  return wire::set_from_text(message, *message.GetDescriptor()->FindFieldByName("after"),
                             last_event_id);
}

}  // namespace

struct Router::ParsedUrl {
  static Result<ParsedUrl> parse(std::string_view text) {
    if (!is_plain_path(text)) {
      return parse_in_full(text);
    }

    Result<ParsedUrl> target = ParsedUrl{.encoded_path = text};
    for (const auto segment : std::views::split(text.substr(1), '/')) {
      target->path.emplace_back(segment.data(), segment.size());
    }
    return target;
  }

  static Result<ParsedUrl> parse_in_full(std::string_view text) {
    const auto url = boost::urls::parse_origin_form(text);
    if (!url) {
      // The query may hold a token.
      return invalid("the URL {} is malformed: names in it must be percent-encoded",
                     quote(text.substr(0, text.find_first_of("?&#"))));
    }

    ParsedUrl target{.encoded_path = std::string_view(url->encoded_path()), .url = *url};
    for (const boost::urls::pct_string_view segment : url->encoded_segments()) {
      target.path.push_back(segment.decode());
    }
    return target;
  }

  // Empty if there is none.
  std::string token() const {
    if (!url) {
      return "";
    }
    const auto found = url->params().find(kTokenParameter);
    return found == url->params().end() ? "" : (*found).value;
  }

  std::string_view encoded_path;
  std::optional<boost::urls::url_view> url;  // Absent for a plain path, which has no query.
  absl::InlinedVector<std::string, 8> path;
};

Router::Router(Dispatcher& dispatcher, const Authorizer& authorizer, AdmissionControl& admission,
               const Metrics& metrics, std::vector<PublicPage> pages)
    : dispatcher_(dispatcher), authorizer_(authorizer), admission_(admission) {
  for (const Operation& operation : dispatcher.operations()) {
    if (!operation.options.route().empty()) {
      add(operation.options.route(), {.operation = &operation, .scope = operation.options.scope()});
    }
  }

  const auto render_metrics = [&metrics, &dispatcher] { return metrics_page(metrics, dispatcher); };
  add("GET /metrics", {.page = render_metrics, .scope = v1::SCOPE_METRICS});

  pages.push_back({"/healthz", text_page("application/json", R"({"status":"ok"})")});
  pages.push_back({"/openapi.json", text_page("application/json", describe_routes(dispatcher))});
  for (const PublicPage& page : pages) {
    add("GET " + page.path, {.page = [response = page.response] { return fixed_page(response); }});
  }
}

void Router::add(std::string_view pattern, Route route) {
  const std::size_t space = pattern.find(" /");
  route.method = pattern.substr(0, space);

  const std::vector<std::string> parts =
      absl::StrSplit(std::string(pattern.substr(space + 2)), '/', absl::SkipEmpty());
  for (const std::string& part : parts) {
    Segment& segment = route.segments.emplace_back(part);
    if (part.starts_with('{')) {
      const std::string name = part.substr(1, part.size() - 2);
      segment.field = route.operation->method.input_type()->FindFieldByName(name);
      LEVEE_CHECK(segment.field != nullptr);
    }
  }
  routes_.push_back(std::move(route));
}

bool Router::Route::matches(std::span<const std::string> path) const {
  return std::ranges::equal(segments, path, [](const Segment& segment, const std::string& part) {
    return segment.field != nullptr || segment.text == part;
  });
}

std::expected<Router::Match, Response> Router::find_route(const Request& request,
                                                          const Result<ParsedUrl>& target) const {
  if (request.method == "OPTIONS" && !request.caller.origin.empty()) {
    return std::unexpected(preflight_response(authorizer_.origins(), request.caller.origin));
  }
  if (!target) {
    return std::unexpected(error_response(target.error()));
  }

  const std::string_view method = request.method == "HEAD" ? "GET" : request.method;
  const auto route = std::ranges::find_if(routes_, [&](const Route& each) {
    return each.method == method && each.matches(target->path);
  });
  if (route == routes_.end()) {
    return std::unexpected(no_route(request, *target));
  }

  Result<Caller> caller = authorize(*route, request, *target);
  if (!caller) {
    if (route->operation != nullptr) {
      dispatcher_.count_failure(*route->operation, caller.error());
    }
    return std::unexpected(error_response(caller.error()));
  }
  return Match{*route, std::move(*caller)};
}

std::optional<Response> Router::check_headers(const Request& request) const {
  auto route = find_route(request, ParsedUrl::parse(request.target));
  return route ? std::nullopt : std::optional(std::move(route).error());
}

Task<Response> Router::answer(const Request& request) const {
  const Result<ParsedUrl> target = ParsedUrl::parse(request.target);
  auto found = find_route(request, target);
  if (!found) {
    co_return std::move(found).error();
  }

  const Route* const route = &found->route;
  if (route->page) {
    co_return co_await route->page();
  }

  const Operation& operation = *route->operation;
  std::unique_ptr<wire::Proto> message = operation.new_request();
  const auto decode = [&]() -> Result<> {
    LEVEE_TRY(decode_request(*message, *route, *target, request.body));
    LEVEE_TRY(resume_from(request.last_event_id, operation, *message));
    return authorize_contents(found->caller, operation, *message);
  };
  const Result<> accepted = request.body.size() <= kMaxBytesOnLoop
                                ? decode()
                                : co_await offload(request.body.size(), decode);
  request.on_decoded();

  Result<Reply> reply;
  if (accepted) {
    reply =
        co_await call_if_admitted(operation, *message, request, std::move(found->caller.principal));
  } else {
    dispatcher_.count_failure(operation, accepted.error());
    reply = Failure(accepted.error());
  }

  discard(request.body.size(), std::move(message));
  co_return reply ? Response{.body = std::move(*reply)} : error_response(reply.error());
}

Task<Result<Reply>> Router::call_if_admitted(const Operation& operation, const wire::Proto& message,
                                             const Request& request, Principal principal) const {
  if (operation.options.waits()) {
    request.watch_client();
  }
  const std::size_t bytes = request.target.size() + request.body.size();
  const Call call{.encoding = Encoding::kJson,
                  .stop = request.stop,
                  .request_bytes = bytes,
                  .principal = std::move(principal)};

  // A page read holds little more than its connection, so it needs no quota until many are waiting.
  if (operation.pages_served != nullptr && request.body.empty()) {
    const TenantId tenant = tenant_of(operation, message, call.principal).id();
    if (Loop::current().backlog_of(tenant) < kMaxUnchargedReads) {
      co_await continue_as(tenant);
      co_return co_await dispatcher_.call(operation, message, call);
    }
  }

  const Result<AdmissionControl::Permit> permit = admission_.admit(
      operation, message, {.bytes = bytes, .holds_connection = true}, call.principal);
  if (!permit) {
    dispatcher_.count_failure(operation, permit.error());
    co_return Failure(permit.error());
  }
  if (operation.handler) {
    co_return co_await admission_.call(*permit, operation, message, call);
  }

  co_await continue_as(permit->tenant);
  co_return Failure(
      (co_await dispatcher_.stream(operation, message, call, *request.stream)).error());
}

Result<Caller> Router::authorize(const Route& route, const Request& request,
                                 const ParsedUrl& target) const {
  if (!route.scope) {
    return Caller();
  }

  if (route.operation == nullptr) {
    Caller caller = LEVEE_TRY(authorizer_.authorize(request.caller, *route.scope));
    LEVEE_TRY(check_unconfined(caller.principal, "this page"));
    return caller;
  }

  const std::string url_token = route.operation->options.token_in_url() ? target.token() : "";
  CallerHeaders headers = request.caller;
  headers.url_token = url_token;
  return authorizer_.authorize(headers, *route.scope);
}

Result<> Router::decode_request(wire::Proto& message, const Route& route, const ParsedUrl& target,
                                std::string_view body) {
  if (!body.empty()) {
    LEVEE_TRY(wire::read_json(body, message));
  }

  for (std::size_t index = 0; index < target.path.size(); ++index) {
    if (const wire::Field* field = route.segments[index].field) {
      LEVEE_TRY(set_from_url(message, *field, target.path[index]));
    }
  }

  if (!target.url) {
    return {};
  }

  const boost::urls::encoding_opts form_encoding(/*space_as_plus=*/true);
  for (const auto parameter : target.url->encoded_params()) {
    const std::string name = parameter.key.decode(form_encoding);
    const bool is_token = name == kTokenParameter && route.operation->options.token_in_url();
    if (is_token || (name.empty() && !parameter.has_value)) {
      continue;
    }

    const wire::Field* field = message.GetDescriptor()->FindFieldByName(name);
    if (field == nullptr) {
      return invalid("unknown parameter {}; the fields are {}", quote(name),
                     wire::field_names(*message.GetDescriptor()));
    }
    LEVEE_TRY(set_from_url(message, *field, parameter.value.decode(form_encoding)));
  }
  return {};
}

Response Router::no_route(const Request& request, const ParsedUrl& target) const {
  std::vector<std::string_view> allowed;
  for (const Route& route : routes_) {
    if (route.matches(target.path)) {
      allowed.push_back(route.method);
    }
  }

  const std::string path = quote(target.encoded_path);
  if (allowed.empty()) {
    const std::string_view hint = target.encoded_path.starts_with("/v1/channels/")
                                      ? "; if the channel's name has a slash, write it as %2F"
                                      : "";
    return error_response({Code::kNotFound, fmt::format("there is no route {}{}", path, hint)});
  }

  const std::string methods = fmt::format("{}", fmt::join(allowed, ", "));
  const std::string problem =
      fmt::format("{} takes {}, not {}", path, methods, quote(request.method));
  Response response = error_response({Code::kInvalidArgument, problem}, 405);
  response.headers = fmt::format("Allow: {}\r\n", methods);
  return response;
}

}  // namespace levee::api::http
