# Others' libraries. The `portable` preset compiles the same objects as every other, and only links them differently.

set(OPENSSL_USE_STATIC_LIBS ${ETCDBOOT_PORTABLE})
find_package(CLI11 REQUIRED)
find_package(CURL REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(OpenSSL 3 REQUIRED COMPONENTS Crypto SSL)
find_package(pugixml REQUIRED)
find_package(Threads REQUIRED)
find_package(yaml-cpp REQUIRED)
find_path(ZSTD_INCLUDE_DIR zstd.h REQUIRED)
find_path(PROTOZERO_INCLUDE_DIR protozero/pbf_reader.hpp REQUIRED)

if(ETCDBOOT_PORTABLE)
  find_library(YAML_CPP_LIBRARY libyaml-cpp.a REQUIRED)
  find_library(PUGIXML_LIBRARY libpugixml.a REQUIRED)
  find_library(ZSTD_LIBRARY libzstd.a REQUIRED)
  add_library(portable_fmt STATIC packaging/fmt.cpp)
  target_compile_definitions(portable_fmt INTERFACE $<TARGET_PROPERTY:fmt::fmt,INTERFACE_COMPILE_DEFINITIONS>)
  set(FMT_LIBRARY portable_fmt)
  # An object, since libstdc++ asks for its functions after every library of ours has been searched.
  add_library(portable_glibc OBJECT packaging/glibc.cpp)
  link_libraries($<TARGET_OBJECTS:portable_glibc>)
  # Packed relocations would start the program sooner, but need glibc 2.36.
  add_link_options(-static-libstdc++ -static-libgcc LINKER:--gc-sections)
else()
  # yaml-cpp 0.8 moved its target into a namespace.
  set(YAML_CPP_LIBRARY $<IF:$<TARGET_EXISTS:yaml-cpp::yaml-cpp>,yaml-cpp::yaml-cpp,yaml-cpp>)
  set(PUGIXML_LIBRARY pugixml::pugixml)
  find_library(ZSTD_LIBRARY zstd REQUIRED)
  set(FMT_LIBRARY fmt::fmt)
endif()
