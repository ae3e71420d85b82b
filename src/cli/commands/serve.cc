#include "cli/commands/commands.h"
#include "server/server.h"

namespace levee::cli {
namespace {

struct ServeOptions {
  Flags flags() {
    return settings.flags() + Flags{setting("--config", &config, "A TOML file of these settings")};
  }

  Result<> run() const { return server::serve(settings); }

  server::Settings settings;
  std::string config;
};

}  // namespace

Command serve_command() {
  return make_command<ServeOptions>("serve", "Serve HTTP and gRPC until SIGTERM");
}

}  // namespace levee::cli
