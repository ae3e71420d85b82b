# Every library comes from a Debian package; scripts/packages.sh lists them.
find_package(Boost 1.81 REQUIRED CONFIG COMPONENTS json url)
find_package(PkgConfig REQUIRED)
find_package(Protobuf REQUIRED)
find_package(Threads REQUIRED)
find_package(absl REQUIRED)
find_package(simdjson REQUIRED)
find_package(spdlog REQUIRED)
find_package(tomlplusplus REQUIRED)
find_library(libcsv csv REQUIRED)
find_library(libicui18n icui18n REQUIRED)
find_library(libicuuc icuuc REQUIRED)

pkg_check_modules(jemalloc REQUIRED IMPORTED_TARGET jemalloc)
pkg_check_modules(libraries REQUIRED IMPORTED_TARGET
  grpc++ libarchive libcurl libisal libjwt libxxhash prometheus-cpp-core sqlite3)

add_library(levee_allocator INTERFACE)
if(CMAKE_CXX_FLAGS MATCHES "-fsanitize=")
  # A sanitizer brings an allocator of its own, and scripts/tsan.supp names the shared RocksDB.
  set(rocksdb rocksdb)
else()
  target_link_libraries(levee_allocator INTERFACE PkgConfig::jemalloc)

  # The shared library reaches its thread-local counters through a call, in each comparison of keys.
  find_library(librocksdb librocksdb.a REQUIRED)
  set(rocksdb ${librocksdb} bz2 gflags lz4 snappy z zstd)

  # See src/engines/rocksdb/files/crc32c.h.
  list(APPEND rocksdb -Wl,--wrap=_ZN7rocksdb6crc32c6ExtendEjPKcm)
endif()

add_library(levee_dependencies INTERFACE)
target_link_libraries(levee_dependencies INTERFACE
  Boost::json Boost::url PkgConfig::libraries Threads::Threads
  absl::btree absl::flat_hash_map absl::flat_hash_set absl::node_hash_map absl::strings
  absl::synchronization absl::time
  simdjson::simdjson spdlog::spdlog tomlplusplus::tomlplusplus ${libcsv}
  ${libicui18n} ${libicuuc} ${rocksdb}
  # Nothing refers to the reflection plugin by name: it registers itself when it is loaded.
  -Wl,--push-state,--no-as-needed grpc++_reflection -Wl,--pop-state
)
target_compile_definitions(levee_dependencies INTERFACE
  BOOST_ASIO_SEPARATE_COMPILATION
  BOOST_ASIO_RECYCLING_ALLOCATOR_CACHE_SIZE=8
)
