# One library a folder. A folder includes only folders above it in this list; tests/integration/test_tree.py checks that.

etcdboot_library(text text)
etcdboot_library(diag diag USES text LINKS Threads::Threads)
etcdboot_library(doc doc USES diag LINKS ${YAML_CPP_LIBRARY} nlohmann_json::nlohmann_json ${PUGIXML_LIBRARY})
etcdboot_library(net net USES diag LINKS resolv Threads::Threads ${CMAKE_DL_LIBS})
etcdboot_library(config config USES doc)
etcdboot_library(flags flags USES config net)
etcdboot_library(host host USES net)
etcdboot_library(pki pki USES host LINKS OpenSSL::SSL Threads::Threads)
etcdboot_library(backup backup USES config pki LINKS ${ZSTD_LIBRARY})
etcdboot_library(member member USES flags)
etcdboot_library(manifest manifest USES member)
etcdboot_library(unit unit USES manifest pki)
etcdboot_library(render render USES backup unit)
etcdboot_library(etcd etcd USES doc pki)
etcdboot_library(kube kube USES doc pki)
etcdboot_library(cluster cluster USES backup etcd flags)
etcdboot_library(node node USES cluster render)
etcdboot_library(layers layers USES node)
etcdboot_library(certs certs USES node)
etcdboot_library(supervisor supervisor USES kube node)

# This folder walks through databases and logs of gigabytes.
target_compile_options(etcdboot_etcd PRIVATE $<$<CONFIG:Release>:-O2>)

# libcurl is loaded at its first use, so only its headers are needed here.
target_include_directories(etcdboot_net SYSTEM PRIVATE ${CURL_INCLUDE_DIRS} ${PROTOZERO_INCLUDE_DIR})

target_include_directories(etcdboot_backup SYSTEM PRIVATE ${ZSTD_INCLUDE_DIR})

configure_file(diag/version.hpp.in diag/version.hpp @ONLY)

file(READ flags/flags.tsv FLAGS_TSV)
file(READ flags/gates.tsv GATES_TSV)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS flags/flags.tsv flags/gates.tsv)
configure_file(flags/table_data.hpp.in flags/table_data.hpp @ONLY)
