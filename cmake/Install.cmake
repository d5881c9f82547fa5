include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

# The library is shared and its headers need only the standard library, so the package has no dependencies to find.
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/stampede)
install(TARGETS stampede EXPORT stampede INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
if(TARGET stampede_mpi)
  install(TARGETS stampede_mpi LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
endif()
install(DIRECTORY include/stampede TYPE INCLUDE)
install(EXPORT stampede NAMESPACE stampede:: FILE stampede-config.cmake DESTINATION ${package_dir})
write_basic_package_version_file(stampede-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/stampede-config-version.cmake DESTINATION ${package_dir})

# Paths are relative, so that `cmake --install --prefix` works and the tree can be moved.
file(RELATIVE_PATH pkgconfig_to_include ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/stampede.pc.in stampede.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/stampede.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
install(FILES LICENSE TYPE DOC)

if(STAMPEDE_BUILD_COMMAND)
  file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
  set_target_properties(stampede_command PROPERTIES INSTALL_RPATH $ORIGIN/${bin_to_lib})
  install(TARGETS stampede_command)
  install(FILES ${PROJECT_BINARY_DIR}/tools/cli/stampede.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
  install(FILES ${PROJECT_BINARY_DIR}/tools/cli/stampede.bash RENAME stampede
          DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
endif()

if(PROJECT_IS_TOP_LEVEL)
  include(cmake/Package.cmake)
endif()
