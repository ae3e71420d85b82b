# ScyllaDB's Rust driver behind its bridge, as the library levee_cql_driver. It needs a build of the
# target levee_cql_bridge before anything can include <bridge.rs.h>.
find_package(OpenSSL REQUIRED)

set(crate ${PROJECT_SOURCE_DIR}/src/engines/cql/driver)
set(bridge ${PROJECT_BINARY_DIR}/cql_driver)
file(GLOB crate_files CONFIGURE_DEPENDS ${crate}/*.rs ${crate}/*.h ${crate}/Cargo.*)
file(MAKE_DIRECTORY ${bridge})

add_custom_command(
  OUTPUT ${bridge}/liblevee_cql.a ${bridge}/bridge.rs.h
  COMMAND ${CMAKE_COMMAND} -E env CXX=${CMAKE_CXX_COMPILER}
    ${PROJECT_SOURCE_DIR}/scripts/cql_driver.sh build ${bridge}
  DEPENDS ${crate_files} ${PROJECT_SOURCE_DIR}/scripts/cql_driver.sh
  COMMENT "Building the CQL driver with cargo"
  USES_TERMINAL
)
add_custom_target(levee_cql_bridge DEPENDS ${bridge}/liblevee_cql.a)

add_library(levee_cql_driver INTERFACE)
target_link_libraries(levee_cql_driver INTERFACE
  ${bridge}/liblevee_cql.a OpenSSL::SSL Threads::Threads ${CMAKE_DL_LIBS})
add_dependencies(levee_cql_driver levee_cql_bridge)

# One file talks to the driver, so only that one sees its header.
set(cql_driver_caller ${PROJECT_SOURCE_DIR}/src/engines/cql/session.cc)
set_source_files_properties(${cql_driver_caller} PROPERTIES
  COMPILE_FLAGS "-isystem ${bridge}"
  OBJECT_DEPENDS ${bridge}/bridge.rs.h)
