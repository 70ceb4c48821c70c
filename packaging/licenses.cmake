# The licences of all that the portable file holds, from Debian's packages of it.

function(install_license file name)
  file(REAL_PATH ${file} real)
  install(FILES ${real} DESTINATION ${CMAKE_INSTALL_DOCDIR}/licenses RENAME ${name})
endfunction()

string(REGEX MATCH "^[0-9]+" gcc ${CMAKE_CXX_COMPILER_VERSION})
foreach(library libcli11 libfmt libprotozero libpugixml libssl libstdc++-${gcc} libyaml-cpp libzstd nlohmann-json3)
  install_license(/usr/share/doc/${library}-dev/copyright ${library})
endforeach()
# Those files only refer to these two.
foreach(name Apache-2.0 GPL-3)
  install_license(/usr/share/common-licenses/${name} ${name})
endforeach()
