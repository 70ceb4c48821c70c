# What the `quick` preset adds to a build with no unity and no optimisation: a precompiled header, and a faster linker.

set(common_headers <algorithm> <array> <chrono> <functional> <map> <memory> <optional> <set> <string> <variant>
                   <vector> <fmt/core.h>)

# All libraries share one copy of the header. Programs are compiled with -fPIE and not -fPIC, so they cannot use it.
get_directory_property(libraries DIRECTORY lib BUILDSYSTEM_TARGETS)
list(POP_FRONT libraries first)
target_precompile_headers(${first} PRIVATE ${common_headers})
foreach(library IN LISTS libraries ITEMS etcdboot_phases etcdboot_cmd)
  target_precompile_headers(${library} REUSE_FROM ${first})
endforeach()
foreach(program unit_tests simulate)
  target_precompile_headers(${program} PRIVATE ${common_headers})
endforeach()

# From 2.44 on, binutils may come without gold.
include(CheckLinkerFlag)
check_linker_flag(CXX -fuse-ld=gold HAS_GOLD)
if(HAS_GOLD)
  foreach(program etcdboot etcdboot_manual unit_tests simulate)
    target_link_options(${program} PRIVATE -fuse-ld=gold)
  endforeach()
endif()
