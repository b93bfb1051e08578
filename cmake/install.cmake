# The installed package. It needs none of our dependencies, and holds no absolute path.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package "${CMAKE_INSTALL_LIBDIR}/cmake/reside")

# Boost.Context is the only dependency with code to link, so a copy goes along.
install(FILES "$<TARGET_FILE:${RESIDE_CONTEXT}>" DESTINATION "${CMAKE_INSTALL_LIBDIR}" RENAME libreside_context.a)

function(_reside_export target name)
  get_target_property(in_build ${target} INTERFACE_LINK_LIBRARIES)
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${name}
    INTERFACE_LINK_LIBRARIES "$<BUILD_INTERFACE:${in_build}>;$<INSTALL_INTERFACE:${ARGN}>")
endfunction()
_reside_export(reside reside reside::device
  "$<INSTALL_PREFIX>/${CMAKE_INSTALL_LIBDIR}/libreside_context.a" Threads::Threads ${CMAKE_DL_LIBS})
_reside_export(reside_probe probe reside::reside)
_reside_export(reside_ranks ranks reside::reside)
_reside_export(reside_sparse sparse reside::ranks)
_reside_export(reside_graph graph reside::reside)
_reside_export(reside_models models reside::graph)
set_target_properties(reside_device PROPERTIES EXPORT_NAME device)

install(TARGETS reside reside_device reside_graph reside_models reside_probe reside_ranks reside_sparse
  EXPORT reside INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
install(DIRECTORY include/ TYPE INCLUDE)
install(EXPORT reside NAMESPACE reside:: FILE reside-targets.cmake DESTINATION "${package}")
write_basic_package_version_file(reside-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/reside-config.cmake cmake/embed.cmake cmake/embed_program.cmake
  "${PROJECT_BINARY_DIR}/reside-config-version.cmake" DESTINATION "${package}")
if(RESIDE_COMMANDS)
  install(TARGETS ${RESIDE_COMMAND_TARGETS})
endif()
