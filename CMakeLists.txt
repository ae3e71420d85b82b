cmake_minimum_required(VERSION 3.25)
project(levee VERSION 0.2.0 LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)

add_compile_options(
  -Wall -Wextra -Wshadow -Werror
  -Wno-missing-field-initializers  # Designated initialisers leave fields out on purpose.
  "SHELL:-Xclang -fno-pch-timestamp"  # Lets ccache reuse the precompiled header.
)

include(cmake/unity.cmake)
include(cmake/dependencies.cmake)
include(cmake/proto.cmake)
include(cmake/bridge.cmake)
include(cmake/console.cmake)

# A test stands beside its code as x_test.cc, and what tests share stands in a testing/ folder.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cc)
set(test_pattern "_test\\.cc$|/src/(.*/)?testing/")
set(command_pattern "/src/cli/")

set(test_sources ${sources})
list(FILTER test_sources INCLUDE REGEX "${test_pattern}")
list(FILTER sources EXCLUDE REGEX "${test_pattern}")

set(command_sources ${sources})
list(FILTER command_sources INCLUDE REGEX "${command_pattern}")
list(FILTER sources EXCLUDE REGEX "${command_pattern}")

# Only the files that call Rust wait for Cargo. The rest compile while that runs.
list(REMOVE_ITEM sources ${bridge_callers})
add_library(levee_objects OBJECT ${sources})
target_include_directories(levee_objects PUBLIC src)
target_link_libraries(levee_objects PUBLIC levee_proto levee_dependencies)
target_precompile_headers(levee_objects PRIVATE cmake/precompiled.h)
compile_by_folder(levee_objects)

add_library(levee_core STATIC ${bridge_callers})
target_link_libraries(levee_core PUBLIC levee_objects levee_bridge levee_console)

add_executable(levee ${command_sources})
target_link_libraries(levee PRIVATE levee_core levee_allocator)
target_precompile_headers(levee PRIVATE cmake/precompiled.h)
compile_by_folder(levee)
set_source_files_properties(src/cli/main.cc PROPERTIES
  COMPILE_DEFINITIONS LEVEE_VERSION="${PROJECT_VERSION}")

# Test bodies compile three times as fast unoptimised. The code that they test stays optimised.
find_package(GTest)
if(TARGET GTest::gmock_main)
  add_executable(levee_tests EXCLUDE_FROM_ALL ${test_sources})
  target_compile_options(levee_tests PRIVATE -O0)
  target_link_libraries(levee_tests PRIVATE levee_core GTest::gmock_main levee_allocator)
  target_precompile_headers(levee_tests PRIVATE cmake/precompiled.h <gmock/gmock.h>)
  target_compile_definitions(levee_tests PRIVATE LEVEE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  compile_by_folder(levee_tests)
endif()

file(GLOB herd_sources CONFIGURE_DEPENDS bench/herd_clients/*.cc)
add_executable(levee_herd_clients EXCLUDE_FROM_ALL ${herd_sources})
target_link_libraries(levee_herd_clients PRIVATE levee_core levee_allocator)

file(GLOB load_sources CONFIGURE_DEPENDS bench/load_client/*.cc)
add_executable(levee_load_client EXCLUDE_FROM_ALL ${load_sources})
target_link_libraries(levee_load_client PRIVATE fmt::fmt nghttp2)

# This links only in the preset `address`.
file(GLOB fuzz_sources CONFIGURE_DEPENDS fuzz/*.cc)
add_executable(levee_fuzz EXCLUDE_FROM_ALL ${fuzz_sources})
target_include_directories(levee_fuzz PRIVATE .)
target_link_libraries(levee_fuzz PRIVATE levee_core)
target_link_options(levee_fuzz PRIVATE -fsanitize=fuzzer)
target_precompile_headers(levee_fuzz PRIVATE cmake/precompiled.h)

include(cmake/package.cmake)
