# Levee's Rust, which is ScyllaDB's driver and Tantivy, as the library levee_bridge. It needs a build
# of the target levee_bridge_build before anything can include its headers.
find_package(OpenSSL REQUIRED)

set(engines ${PROJECT_SOURCE_DIR}/src/engines)
set(bridge ${PROJECT_BINARY_DIR}/bridge)
set(bridge_headers
  ${bridge}/cql_driver.rs.h ${bridge}/tantivy_index.rs.h ${bridge}/tantivy_testing.rs.h)
file(GLOB_RECURSE crate_files CONFIGURE_DEPENDS
  ${engines}/*.rs ${engines}/bridge/Cargo.* ${engines}/cql/driver/*.h)
file(MAKE_DIRECTORY ${bridge})

add_custom_command(
  OUTPUT ${bridge}/liblevee_bridge.a ${bridge_headers}
  COMMAND ${CMAKE_COMMAND} -E env CXX=${CMAKE_CXX_COMPILER}
    ${PROJECT_SOURCE_DIR}/scripts/bridge.sh build ${bridge}
  DEPENDS ${crate_files} ${PROJECT_SOURCE_DIR}/scripts/bridge.sh
  COMMENT "Building the Rust bridge with cargo"
  USES_TERMINAL
)
add_custom_target(levee_bridge_build DEPENDS ${bridge}/liblevee_bridge.a)

add_library(levee_bridge INTERFACE)
target_link_libraries(levee_bridge INTERFACE
  ${bridge}/liblevee_bridge.a OpenSSL::SSL Threads::Threads ${CMAKE_DL_LIBS})
target_link_options(levee_bridge INTERFACE LINKER:--gc-sections)  # Most of Tantivy is unused.
add_dependencies(levee_bridge levee_bridge_build)

# One file of each engine calls Rust, so only those and a test see the headers.
set(bridge_callers ${engines}/cql/session.cc ${engines}/tantivy/tantivy_index.cc)
set_source_files_properties(${bridge_callers} ${engines}/tantivy/tantivy_index_test.cc PROPERTIES
  COMPILE_FLAGS "-isystem ${bridge}"
  OBJECT_DEPENDS "${bridge_headers}")
