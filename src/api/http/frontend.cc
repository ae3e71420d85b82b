#include "api/http/frontend.h"

#include "api/http/connection.h"

namespace levee::api::http {
namespace {

class HttpFrontend final : public Frontend {
 public:
  HttpFrontend(const ListenOptions& options, Listener listener, const Context& context,
               std::vector<PublicPage> pages)
      : listener_(std::move(listener)),
        router_(context.dispatcher, options.authorizer, options.admission, context.metrics,
                std::move(pages)),
        slots_(options.admission, context.loops),
        connection_context_{options.tls,
                            router_,
                            options.authorizer.origins(),
                            slots_,
                            options.admission.transfers(),
                            context.clock} {
    listener_.start(scope_, context.clock, [this](Socket socket, Loop& loop) {
      scope_.spawn(loop, serve_connection(std::move(socket), connection_context_, scope_.token()));
    });
  }

  ~HttpFrontend() override { scope_.stop(); }

  const Address& address() const override { return listener_.address(); }
  void request_stop() override { scope_.request_stop(); }

 private:
  Listener listener_;
  Router router_;
  ConnectionSlots slots_;
  const ConnectionContext connection_context_;
  Scope scope_;
};

}  // namespace

Result<std::unique_ptr<Frontend>> start_frontend(const Frontend::ListenOptions& options,
                                                 const Frontend::Context& context,
                                                 std::vector<PublicPage> pages) {
  Listener listener = LEVEE_TRY(
      Listener::open("HTTP", options.address, Listener::Addresses::kFirst, context.loops));
  return std::make_unique<HttpFrontend>(options, std::move(listener), context, std::move(pages));
}

}  // namespace levee::api::http
