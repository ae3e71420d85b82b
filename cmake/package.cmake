# What the .deb holds. `./x package` runs CPack on the build that `./x test` tests.
set(debian ${PROJECT_SOURCE_DIR}/deploy/debian)

install(PROGRAMS $<TARGET_FILE:levee> DESTINATION bin)
install(FILES ${debian}/levee.service DESTINATION lib/systemd/system)
install(FILES ${debian}/levee.toml DESTINATION /etc/levee)
install(DIRECTORY proto/levee DESTINATION include)
install(DIRECTORY docs/ DESTINATION share/doc/levee)
install(FILES LICENSE DESTINATION share/doc/levee RENAME copyright)
install(FILES /usr/share/doc/librocksdb-dev/copyright  # It is linked into the binary.
  DESTINATION share/doc/levee RENAME copyright.rocksdb OPTIONAL)
install(FILES deploy/grafana-dashboard.json deploy/prometheus-alerts.yaml DESTINATION share/levee)
install(PROGRAMS deploy/super-disk.sh DESTINATION share/levee)

function(install_completion shell folder name)
  set(script ${PROJECT_BINARY_DIR}/completion.${shell})
  install(CODE "execute_process(COMMAND \"$<TARGET_FILE:levee>\" completion ${shell}
    OUTPUT_FILE \"${script}\" COMMAND_ERROR_IS_FATAL ANY)")
  install(FILES ${script} DESTINATION ${folder} RENAME ${name})
endfunction()

install_completion(bash share/bash-completion/completions levee)
install_completion(zsh share/zsh/vendor-completions _levee)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The Levee authors")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "message history and a tenant-fair job queue")
set(CPACK_PACKAGE_DESCRIPTION "Levee stores a chat application's messages and runs its jobs, over HTTP and
gRPC. It starts on an embedded store, and moves onto ScyllaDB or Cassandra,
and FoundationDB.")
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS  # Whatever the builder's umask.
  OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION database)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA
  ${debian}/conffiles ${debian}/postinst ${debian}/prerm ${debian}/postrm)

# The libraries are read from the binary. The importer also runs gzip, and reads time zones.
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "adduser, gzip, tzdata")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS ca-certificates)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "bash-completion, mdadm")

include(CPack)
