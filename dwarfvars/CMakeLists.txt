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
