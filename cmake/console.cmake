# The console's files and its plotting library, as the library levee_console.
set(console ${PROJECT_SOURCE_DIR}/src/console)
set(console_build ${PROJECT_BINARY_DIR}/console)
set(uplot ${console_build}/uPlot.esm.js ${console_build}/uPlot.min.css)
file(GLOB web_files CONFIGURE_DEPENDS
  ${console}/web/*.css ${console}/web/*.html ${console}/web/*.js ${console}/web/*.svg)

add_custom_command(
  OUTPUT ${uplot}
  COMMAND ${PROJECT_SOURCE_DIR}/scripts/console.sh fetch ${console_build}
  DEPENDS ${console}/package-lock.json
  COMMENT "Fetching the console's plotting library with npm"
)
add_custom_command(
  OUTPUT ${console_build}/files.cc
  COMMAND ${CMAKE_COMMAND} -D OUTPUT=${console_build}/files.cc "-DFILES=${web_files};${uplot}"
    -D HEADER=console/files.h -D FUNCTION=levee::console::files
    -P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
  DEPENDS ${web_files} ${uplot} ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
  VERBATIM
)

add_library(levee_console STATIC ${console_build}/files.cc)
target_include_directories(levee_console PRIVATE src)
