# Compiler settings, and the helper that makes a library of a folder.

find_program(CCACHE_PROGRAM ccache)
if(CCACHE_PROGRAM AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE_PROGRAM})
endif()

include(CheckPIESupported)
check_pie_supported()
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -D_FORTIFY_SOURCE=2")

# GCC 12 reports overlapping copies in std::string's operator+ that are not there (GCC bug 105329).
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>
                    -fstack-protector-strong -ffile-prefix-map=${PROJECT_SOURCE_DIR}/=)
add_compile_definitions(_GLIBCXX_ASSERTIONS)
add_link_options(LINKER:--as-needed,-z,relro,-z,now)
if(ETCDBOOT_SANITIZE)
  add_compile_options(-fsanitize=${ETCDBOOT_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${ETCDBOOT_SANITIZE})
endif()
if(ETCDBOOT_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()

# etcdboot_library(NAME FOLDER [USES OURS...] [LINKS OTHERS...]): the target etcdboot_NAME, from the sources in FOLDER.
function(etcdboot_library name folder)
  cmake_parse_arguments(ARG "" "" "USES;LINKS" ${ARGN})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_library(etcdboot_${name} STATIC ${sources})
  list(TRANSFORM ARG_USES PREPEND etcdboot_)
  target_include_directories(etcdboot_${name} PUBLIC ${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR})
  target_link_libraries(etcdboot_${name} PUBLIC ${ARG_USES} fmt::fmt PRIVATE ${ARG_LINKS})
endfunction()
