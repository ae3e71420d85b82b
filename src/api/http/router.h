#pragma once

#include <functional>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "api/access/authorizer.h"
#include "api/admission/admission_control.h"
#include "api/dispatcher.h"
#include "api/http/response.h"

namespace levee::api::http {

struct Request {
  std::string_view method;
  std::string_view target;
  std::string_view body;
  CallerHeaders caller;
  std::string_view last_event_id;

  // Where the response goes if the operation is a stream.
  Stream* stream = nullptr;

  // Set when the server is stopping, and, once `watch_client` is called, when the client has gone.
  std::stop_token stop;
  std::function<void()> watch_client;

  // Until this is called, the body counts as a transfer. From then on admission control counts it.
  std::function<void()> on_decoded;
};

// Turns HTTP requests into calls, by the routes that the operations declare. Thread-safe.
class Router {
 public:
  Router(Dispatcher& dispatcher, const Authorizer& authorizer, AdmissionControl& admission,
         const Metrics& metrics, std::vector<PublicPage> pages);

  // Afterwards the caller works for the request's tenant. A stream always ends with an error.
  Task<Response> answer(const Request& request) const;

  // Checks the route and the caller before the body is read. Returns the refusal, if there is one.
  std::optional<Response> check_headers(const Request& request) const;

 private:
  // A part of a route's path: fixed text, or a placeholder for a field's value.
  struct Segment {
    std::string text;
    const wire::Field* field = nullptr;
  };

  // Leads either to an operation or to a page.
  struct Route {
    std::string method;
    std::vector<Segment> segments;
    const Operation* operation = nullptr;
    std::function<Task<Response>()> page;
    std::optional<v1::Scope> scope;  // Absent only for a PublicPage.

    bool matches(std::span<const std::string> path) const;
  };

  struct Match {
    const Route& route;
    Caller caller;
  };

  struct ParsedUrl;

  void add(std::string_view pattern, Route route);
  std::expected<Match, Response> find_route(const Request& request,
                                            const Result<ParsedUrl>& target) const;
  Result<Caller> authorize(const Route& route, const Request& request,
                           const ParsedUrl& target) const;
  Task<Result<Reply>> call_if_admitted(const Operation& operation, const wire::Proto& message,
                                       const Request& request, Principal principal) const;
  Response no_route(const Request& request, const ParsedUrl& target) const;
  static Result<> decode_request(wire::Proto& message, const Route& route, const ParsedUrl& target,
                                 std::string_view body);

  Dispatcher& dispatcher_;
  const Authorizer& authorizer_;
  AdmissionControl& admission_;
  std::vector<Route> routes_;
};

}  // namespace levee::api::http
