// One libFuzzer program for all targets. LEVEE_FUZZ_TARGET names the one to run.

#include <google/protobuf/stubs/logging.h>
#include <unistd.h>

#include "fuzz/targets.h"
#include "server/local_client.h"

namespace levee::fuzz {

const std::filesystem::path& scratch_folder() {
  static const std::filesystem::path kFolder =
      std::filesystem::temp_directory_path() / fmt::format("levee-fuzz-{}", getpid());
  create_directories(kFolder);
  return kFolder;
}

// Never closed: at exit, RocksDB's own statics may have gone first.
client::Client& node() {
  static client::Client& client =
      *server::open_local_client(scratch_folder() / "data").value().release();
  return client;
}

}  // namespace levee::fuzz

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace levee::fuzz;
  static const std::map<std::string, void (*)(std::string_view)> kTargets = {
      {"formats", fuzz_formats},   {"imports", fuzz_imports}, {"records", fuzz_records},
      {"requests", fuzz_requests}, {"texts", fuzz_texts},     {"tokens", fuzz_tokens},
  };
  static const auto kChosen = kTargets.at(std::getenv("LEVEE_FUZZ_TARGET"));

  const google::protobuf::LogSilencer silencer;  // Otherwise each bad string would be logged.
  kChosen({reinterpret_cast<const char*>(data), size});
  return 0;
}
