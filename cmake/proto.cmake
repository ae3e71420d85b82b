# Messages and descriptors only. The frontends and the client work from descriptors, so there are
# no generated gRPC stubs.
file(GLOB protos CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/proto proto/levee/v1/*.proto)
set(generated ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})

add_library(levee_proto STATIC)
target_include_directories(levee_proto SYSTEM PUBLIC ${generated})
target_link_libraries(levee_proto PUBLIC protobuf::libprotobuf)
target_compile_options(levee_proto PRIVATE -w)

foreach(proto ${protos} grpc/health/v1/health.proto)
  string(REGEX REPLACE "\\.proto$" ".pb" stem ${generated}/${proto})
  add_custom_command(
    OUTPUT ${stem}.cc ${stem}.h
    COMMAND protobuf::protoc -I ${PROJECT_SOURCE_DIR}/proto --cpp_out ${generated} ${proto}
    DEPENDS ${PROJECT_SOURCE_DIR}/proto/${proto}
  )
  target_sources(levee_proto PRIVATE ${stem}.cc)
endforeach()

# Generated code has no comments. /openapi.json takes them from this set of descriptors.
list(TRANSFORM protos PREPEND ${PROJECT_SOURCE_DIR}/proto/ OUTPUT_VARIABLE proto_paths)
add_custom_command(
  OUTPUT ${generated}/descriptors.cc
  COMMAND protobuf::protoc -I ${PROJECT_SOURCE_DIR}/proto --include_imports --include_source_info
    --descriptor_set_out ${generated}/descriptors.pb ${protos}
  COMMAND ${CMAKE_COMMAND} -D OUTPUT=${generated}/descriptors.cc -D FILES=${generated}/descriptors.pb
    -D HEADER=wire/comments.h -D FUNCTION=levee::wire::descriptor_files
    -P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
  DEPENDS ${proto_paths} ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
)
target_sources(levee_proto PRIVATE ${generated}/descriptors.cc)
set_source_files_properties(${generated}/descriptors.cc PROPERTIES
  INCLUDE_DIRECTORIES ${PROJECT_SOURCE_DIR}/src)
