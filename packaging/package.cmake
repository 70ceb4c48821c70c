# What `cmake --install` and CPack ship.

set(manual ${PROJECT_BINARY_DIR}/manual)
add_custom_command(OUTPUT ${manual}/written COMMAND etcdboot_manual ${manual}
                   COMMAND ${CMAKE_COMMAND} -E touch ${manual}/written
                   DEPENDS etcdboot_manual COMMENT "Writing man pages and completion scripts")
add_custom_target(manual ALL DEPENDS ${manual}/written)

install(TARGETS etcdboot)
install(DIRECTORY ${manual}/man1 TYPE MAN)
install(FILES ${manual}/bash/etcdboot DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES ${manual}/zsh/_etcdboot DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/$<IF:$<BOOL:${ETCDBOOT_PORTABLE}>,site-functions,vendor-completions>)
install(FILES ${manual}/fish/etcdboot.fish DESTINATION ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d)
install(FILES README.md CHANGELOG.md CONTRIBUTING.md LICENSE TYPE DOC)
install(DIRECTORY docs TYPE DOC)

set(CPACK_PACKAGE_CONTACT "etcdboot maintainers")
set(CPACK_PACKAGE_VENDOR ${CPACK_PACKAGE_CONTACT})
set(CPACK_PACKAGE_DESCRIPTION "Founds, grows, changes, backs up and restores an etcd cluster of static pods\nor systemd services, from kubeadm's config files.")
set(CPACK_PACKAGE_FILE_NAME etcdboot-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_STRIP_FILES ON)

# No tool finds the need for libcurl, which is loaded at run time.
if(ETCDBOOT_PORTABLE)
  include(packaging/licenses.cmake)
  set(CPACK_GENERATOR TGZ RPM)
  set(CPACK_RPM_FILE_NAME RPM-DEFAULT)
  set(CPACK_RPM_PACKAGE_ARCHITECTURE ${CMAKE_SYSTEM_PROCESSOR})
  set(CPACK_RPM_PACKAGE_DESCRIPTION ${CPACK_PACKAGE_DESCRIPTION})
  set(CPACK_RPM_PACKAGE_LICENSE "Apache-2.0 AND MIT AND BSD-2-Clause AND BSD-3-Clause AND GPL-3.0-or-later WITH GCC-exception-3.1")
  set(CPACK_RPM_PACKAGE_REQUIRES "libcurl.so.4()(64bit)")
  set(CPACK_RPM_SPEC_MORE_DEFINE "%define _build_id_links none\n%define _buildhost localhost")
  # Other packages own these folders.
  set(CPACK_RPM_EXCLUDE_FROM_AUTO_FILELIST_ADDITION man man/man1 bash-completion bash-completion/completions zsh
      zsh/site-functions fish fish/vendor_completions.d)
  list(TRANSFORM CPACK_RPM_EXCLUDE_FROM_AUTO_FILELIST_ADDITION PREPEND /usr/share/)
else()
  set(CPACK_GENERATOR DEB)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION admin)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_PACKAGE_DEPENDS "libcurl4t64 | libcurl4 (>= 7.76)")
  # For encrypted snapshots.
  set(CPACK_DEBIAN_PACKAGE_SUGGESTS age)
endif()
include(CPack)
