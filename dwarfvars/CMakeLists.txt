cmake_minimum_required(VERSION 3.18)
project(dwarfvars VERSION 0.1.0 LANGUAGES C)

find_package(PkgConfig REQUIRED)
pkg_check_modules(LIBDW REQUIRED IMPORTED_TARGET libdw libelf)

file(GLOB SOURCES CONFIGURE_DEPENDS src/*.c)
add_library(dwarfvars STATIC ${SOURCES})
set_target_properties(dwarfvars PROPERTIES C_STANDARD 11 POSITION_INDEPENDENT_CODE ON)
target_compile_definitions(dwarfvars PRIVATE _GNU_SOURCE)
target_include_directories(dwarfvars PUBLIC include)
target_link_libraries(dwarfvars PUBLIC PkgConfig::LIBDW)

add_executable(dwarfvars-query example/query.c)
target_link_libraries(dwarfvars-query PRIVATE dwarfvars)

# The pkg-config file finds the prefix from its own place, so `cmake --install --prefix` works.
include(GNUInstallDirs)
file(RELATIVE_PATH PREFIX_FROM_PKGCONFIG ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig
     ${CMAKE_INSTALL_PREFIX})
configure_file(dwarfvars.pc.in dwarfvars.pc @ONLY)
install(TARGETS dwarfvars dwarfvars-query)
install(FILES include/dwarfvars.h TYPE INCLUDE)
install(FILES ${PROJECT_BINARY_DIR}/dwarfvars.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

option(DWARFVARS_FUZZ "Build the libFuzzer target, which needs clang and -fsanitize=address" OFF)
enable_testing()
add_subdirectory(tests)
