# The component `program` is all but ONNX Runtime and Arrow, for which the packages bring the makers'
# builds.
include(GNUInstallDirs)
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME program)

# Libraries that covey brings lie in lib/covey, wherever the whole is moved to. RPATH, unlike
# RUNPATH, also holds for what those libraries need.
set(private_libraries lib/covey)
# One path serves the build tree too. A separate one would get an empty entry from CMake, and so have
# the current folder searched.
set_target_properties(covey PROPERTIES
  BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH "$ORIGIN/../${private_libraries};$ORIGIN/runtime")
target_link_options(covey PRIVATE LINKER:--disable-new-dtags)

install(TARGETS covey DESTINATION bin)
install(DIRECTORY apps/jobs DESTINATION ${CMAKE_INSTALL_DATADIR}/covey)
install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(FILES README.md DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(FILES packaging/covey.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES packaging/covey.bash
  DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME covey)
install(FILES packaging/covey-node.service DESTINATION lib/systemd/system)

if(TARGET covey_parquet)
  install(TARGETS covey_parquet DESTINATION ${private_libraries})
  file(GLOB licences ${COVEY_ARROW_PREFIX}/share/arrow ${COVEY_ARROW_PREFIX}/share/arrow-notice)
  install(FILES ${licences} DESTINATION ${CMAKE_INSTALL_DOCDIR}/third-party COMPONENT runtime)
endif()

file(GLOB links ${PROJECT_BINARY_DIR}/runtime/*.so.*)
foreach(link ${links})
  file(REAL_PATH ${link} library)
  cmake_path(GET link FILENAME name)
  install(FILES ${library} DESTINATION ${private_libraries} RENAME ${name} COMPONENT runtime)
endforeach()
