file(READ starters/init.yaml INIT_STARTER)
file(READ starters/join.yaml JOIN_STARTER)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS starters/init.yaml starters/join.yaml)
configure_file(embedded.hpp.in embedded.hpp @ONLY)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/(main|manual).cpp$")
add_library(etcdboot_cmd STATIC ${sources})
target_link_libraries(etcdboot_cmd PUBLIC etcdboot_phases PRIVATE CLI11::CLI11)

add_executable(etcdboot main.cpp)
target_link_libraries(etcdboot PRIVATE etcdboot_cmd)
set_target_properties(etcdboot PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
if(ETCDBOOT_PORTABLE)
  # The linker keeps the first copy of a template. With the code that every command runs first, a run maps fewer pages.
  foreach(name text diag doc config flags member manifest render layers)
    target_sources(etcdboot PRIVATE $<TARGET_OBJECTS:etcdboot_${name}>)
  endforeach()
  add_custom_command(TARGET etcdboot POST_BUILD COMMAND ${PROJECT_SOURCE_DIR}/packaging/check-portable $<TARGET_FILE:etcdboot>)
endif()

# Writes the man pages, the completion scripts and the command reference. It is not installed.
add_executable(etcdboot_manual manual.cpp)
target_link_libraries(etcdboot_manual PRIVATE etcdboot_cmd)
