# What `cmake --install` and `cpack` deliver. The shim and dwarfvars have rules of their own.
include(GNUInstallDirs)
set(TOP ${PROJECT_SOURCE_DIR})

install(TARGETS memprof)
install(FILES completion.bash RENAME memprof
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(DIRECTORY ${TOP}/schemas DESTINATION ${CMAKE_INSTALL_DATADIR}/memprof)

# The manual keeps its place in the tree, so that its links and the notebook's paths hold.
set(DOCS ${CMAKE_INSTALL_DATAROOTDIR}/doc/memprof)
install(FILES ${TOP}/README.md ${TOP}/CHANGELOG.md ${TOP}/LICENSE DESTINATION ${DOCS})
install(FILES ${TOP}/LICENSE DESTINATION ${DOCS} RENAME copyright)
install(DIRECTORY ${TOP}/doc DESTINATION ${DOCS} PATTERN .* EXCLUDE)
install(FILES ${TOP}/dwarfvars/README.md DESTINATION ${DOCS}/dwarfvars)
install(FILES ${TOP}/dwarfvars/example/query.c DESTINATION ${DOCS}/dwarfvars/example)
install(FILES ${TOP}/tests/programs/mcol.c ${TOP}/tests/programs/guide_orders.c
        DESTINATION ${DOCS}/tests/programs)

# The notices of the libraries that are linked into the program, where Debian keeps them.
foreach(library libiberty libxxhash)
    install(FILES /usr/share/doc/${library}-dev/copyright RENAME ${library}
            DESTINATION ${DOCS}/licenses OPTIONAL)
endforeach()
install(FILES /usr/share/common-licenses/LGPL-2.1 DESTINATION ${DOCS}/licenses OPTIONAL)

# The man pages come from running the program, which a cross build cannot do.
if(NOT CMAKE_CROSSCOMPILING)
    add_custom_command(OUTPUT man1/memprof.1
                       COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/man-pages $<TARGET_FILE:memprof> man1
                       DEPENDS memprof man-pages help-to-man.awk memprof.1.tail
                       VERBATIM)
    add_custom_target(man_pages ALL DEPENDS man1/memprof.1)
    install(DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/man1 TYPE MAN)
endif()

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The memprof authors")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "memory-access profiler that names data")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
    "memprof shows which variables, heap blocks and struct members a program
waits for, and which code touches them. It needs no PMU and no root.
The package also holds the dwarfvars library and its header.")
set(CPACK_STRIP_FILES ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# Only programs that are built against dwarfvars need the first two. The others are loaded on demand.
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libdw-dev, pkgconf, libdebuginfod1, libcapstone5 | libcapstone4")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "bash-completion")
include(CPack)
