# What `cmake --install` and CPack ship.

set(manual ${PROJECT_BINARY_DIR}/manual)
add_custom_command(OUTPUT ${manual}/written COMMAND etcdboot_manual ${manual}
                   COMMAND ${CMAKE_COMMAND} -E touch ${manual}/written
                   DEPENDS etcdboot_manual COMMENT "Writing man pages and completion scripts")
add_custom_target(manual ALL DEPENDS ${manual}/written)

install(TARGETS etcdboot)
install(DIRECTORY ${manual}/man1 TYPE MAN)
install(FILES ${manual}/bash/etcdboot DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES ${manual}/zsh/_etcdboot DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/vendor-completions)
install(FILES ${manual}/fish/etcdboot.fish DESTINATION ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d)
install(FILES README.md LICENSE TYPE DOC)
install(DIRECTORY docs TYPE DOC)

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_CONTACT "etcdboot maintainers")
set(CPACK_PACKAGE_DESCRIPTION "Founds, grows, changes, backs up and restores an etcd cluster of static pods,\nfrom kubeadm's config files.")
set(CPACK_PACKAGE_FILE_NAME etcdboot-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION admin)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# libcurl is loaded at run time, so dpkg-shlibdeps does not see it.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libcurl4t64 | libcurl4 (>= 7.76)")
# For encrypted snapshots.
set(CPACK_DEBIAN_PACKAGE_SUGGESTS age)
include(CPack)
