# Installs the headers and the CMake package, and describes CPack's archive. Nothing here is compiled.

include(CMakePackageConfigHelpers)

set(package_folder ${CMAKE_INSTALL_DATADIR}/cmake/kiln)
get_target_property(core_sources kiln_compiled SOURCES)
write_basic_package_version_file(kiln-config-version.cmake COMPATIBILITY AnyNewerVersion ARCH_INDEPENDENT)

install(DIRECTORY include/kiln TYPE INCLUDE COMPONENT library)
install(TARGETS kiln EXPORT kiln-targets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(EXPORT kiln-targets NAMESPACE kiln:: DESTINATION ${package_folder} COMPONENT library)
install(FILES cmake/kiln-config.cmake ${PROJECT_BINARY_DIR}/kiln-config-version.cmake
              cmake/kiln_cuda.cmake cmake/kiln_compiled.cmake cmake/kiln_files.cmake ${core_sources}
        DESTINATION ${package_folder} COMPONENT library)
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/kiln COMPONENT library)

if(PROJECT_IS_TOP_LEVEL)
    set(CPACK_GENERATOR TGZ)
    set(CPACK_SOURCE_GENERATOR TGZ)
    set(CPACK_SOURCE_IGNORE_FILES "/[.]git(/|$)" "/[.](mypy|ruff)_cache/" "/__pycache__/" "^${PROJECT_SOURCE_DIR}/build")
    set(CPACK_VERBATIM_VARIABLES ON)
    include(CPack)
endif()
