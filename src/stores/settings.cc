#include "stores/settings.h"

namespace levee::stores {

Flags Settings::flags() {
  const Flags own = {
      setting("--data", &data, "The folder of the embedded store"),
      setting("--messages", &messages_url,
              "Where messages are stored instead: rocksdb:DIR or cql://HOST/KEYSPACE"),
      setting("--memory", &memory,
              "One budget for caches and write buffers, such as 4GiB; 512MiB by default"),
  };
  return own + cql.flags();
}

}  // namespace levee::stores
