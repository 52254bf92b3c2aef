# The install rules, which CPack and pip use too.

file(RELATIVE_PATH bin_to_lib "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBDIR}")
if(NOT bin_to_lib MATCHES "^(\\.\\./(lib|lib64|lib/${CMAKE_HOST_SYSTEM_PROCESSOR}-linux-gnu)/?)?$")
  message(WARNING "kp will not find the tools by name in ${CMAKE_INSTALL_FULL_LIBDIR}. "
                  "Set CMAKE_INSTALL_LIBDIR to lib or lib64, beside the programs' folder.")
endif()

install(PROGRAMS ${kp_staged_programs} TYPE BIN)
install(PROGRAMS ${kp_staged_libraries} TYPE LIB)
install(FILES ${kp_staged_links} TYPE LIB)
install(FILES "${kp_stage}/include/kp_all.hpp" "${kp_stage}/include/kp_config.hpp" TYPE INCLUDE)
install(FILES "${kp_stage}/share/kp.1" DESTINATION "${CMAKE_INSTALL_MANDIR}/man1")
install(FILES "${kp_stage}/share/kp" DESTINATION "${CMAKE_INSTALL_DATADIR}/bash-completion/completions")
install(FILES "${kp_stage}/share/_kp" DESTINATION "${CMAKE_INSTALL_DATADIR}/zsh/site-functions")
install(FILES "${kp_stage}/share/kp.fish" DESTINATION "${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d")
# pip puts the module where its Python looks.
if(NOT SKBUILD)
  install(DIRECTORY python/kp DESTINATION "${CMAKE_INSTALL_DATADIR}/kokkos-tools/python" PATTERN __pycache__ EXCLUDE)
endif()

include(CMakePackageConfigHelpers)
set(package_dir "${CMAKE_INSTALL_LIBDIR}/cmake/KokkosTools")
set(config "${PROJECT_BINARY_DIR}/package/KokkosToolsConfig")
configure_package_config_file(cmake/KokkosToolsConfig.cmake.in "${config}.cmake" INSTALL_DESTINATION "${package_dir}"
  PATH_VARS CMAKE_INSTALL_BINDIR CMAKE_INSTALL_INCLUDEDIR CMAKE_INSTALL_LIBDIR)
write_basic_package_version_file("${config}Version.cmake" COMPATIBILITY AnyNewerVersion)
install(FILES "${config}.cmake" "${config}Version.cmake" cmake/KokkosToolsFunctions.cmake DESTINATION "${package_dir}")
