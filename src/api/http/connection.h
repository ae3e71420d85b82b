#pragma once

#include <stop_token>

#include <boost/asio/ip/tcp.hpp>

#include "api/http/router.h"

namespace levee::api::http {

using Socket = boost::asio::ip::tcp::socket::rebind_executor<Executor>::other;

// Answers one client's requests, in turn, on the socket's loop. Ends when the client leaves or
// stalls, or after a stop, once the request in progress has its answer.
Task<> serve_connection(Socket socket, const Router& router, Clock& clock, std::stop_token stop);

}  // namespace levee::api::http
