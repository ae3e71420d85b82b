# Messages and descriptors only. The frontends and the client work from descriptors, so there are
# no generated gRPC stubs.
file(GLOB protos CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/proto proto/levee/v1/*.proto)
set(generated ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})

add_library(levee_proto STATIC)
target_include_directories(levee_proto SYSTEM PUBLIC ${generated})
target_link_libraries(levee_proto PUBLIC protobuf::libprotobuf)
target_compile_options(levee_proto PRIVATE -w)

foreach(proto ${protos})
  string(REGEX REPLACE "\\.proto$" ".pb" stem ${generated}/${proto})
  add_custom_command(
    OUTPUT ${stem}.cc ${stem}.h
    COMMAND protobuf::protoc -I ${PROJECT_SOURCE_DIR}/proto --cpp_out ${generated} ${proto}
    DEPENDS ${PROJECT_SOURCE_DIR}/proto/${proto}
  )
  target_sources(levee_proto PRIVATE ${stem}.cc)
endforeach()
