cmake_minimum_required(VERSION 3.18)
project(memprof VERSION 0.1.0 LANGUAGES C)

if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()
option(MEMPROF_WERROR "Treat compiler warnings as errors" OFF)
option(MEMPROF_FUZZ "Build the libFuzzer targets; needs clang and MEMPROF_SANITIZE" OFF)
set(MEMPROF_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_options(-Wall -Wextra -Wshadow -Wstrict-prototypes $<$<BOOL:${MEMPROF_WERROR}>:-Werror>)
if(CMAKE_C_COMPILER_ID STREQUAL "GNU" AND CMAKE_C_COMPILER_VERSION VERSION_LESS 12)
    # These warn of designated initialisers that hold a compound literal, and of locals called main.
    add_compile_options(-Wno-missing-field-initializers -Wno-main)
endif()
include_directories(include)

find_package(Threads REQUIRED)
include(cmake/libraries.cmake)

# The example that the README profiles. It is a workload, so it is never sanitized.
add_executable(mcol tests/programs/mcol.c)
target_compile_options(mcol PRIVATE -g)

# The host.cmake of this machine's architecture sets HOST_ARCH_FOLDER, which has host_arch.h.
file(GLOB HOST_SCRIPTS CONFIGURE_DEPENDS src/arch/*/host.cmake)
foreach(script IN LISTS HOST_SCRIPTS)
    include(${script})
endforeach()
if(HOST_ARCH_FOLDER)
    add_subdirectory(src/preload)
else()
    set(HOST_ARCH_FOLDER src/arch/generic)
endif()

if(MEMPROF_SANITIZE)
    add_compile_options(-fsanitize=${MEMPROF_SANITIZE} -fno-sanitize-recover=all
                        -fno-omit-frame-pointer)
    add_link_options(-fsanitize=${MEMPROF_SANITIZE})
endif()

enable_testing()
set(DWARFVARS_FUZZ ${MEMPROF_FUZZ})
add_subdirectory(dwarfvars)

file(GLOB PAGE_FILES CONFIGURE_DEPENDS src/present/export/page/*)
add_custom_command(OUTPUT page_template.c DEPENDS ${PAGE_FILES}
                   COMMAND ${CMAKE_COMMAND} -DOUTPUT=page_template.c
                           -P ${PROJECT_SOURCE_DIR}/src/present/export/page/embed.cmake)

file(GLOB_RECURSE CORE_SOURCES CONFIGURE_DEPENDS src/*.c)
list(FILTER CORE_SOURCES EXCLUDE REGEX "/src/(cli|preload)/[^/]*$")
if(NOT TARGET Library::libipt)
    list(FILTER CORE_SOURCES EXCLUDE REGEX "/src/(auxtrace|arch/x86)/pt/[^/]*$")
else()
    set_property(SOURCE src/auxtrace/auxtrace.c PROPERTY COMPILE_DEFINITIONS HAVE_LIBIPT)
endif()
add_library(memprof_core STATIC ${CORE_SOURCES} page_template.c)
target_include_directories(memprof_core PUBLIC src ${HOST_ARCH_FOLDER})
target_link_libraries(memprof_core PUBLIC dwarfvars)
target_compile_definitions(memprof_core PUBLIC _GNU_SOURCE XXH_INLINE_ALL)
# libiberty follows libc: its obstack functions have the names of glibc's, but other signatures.
list(REMOVE_ITEM LIBRARIES Library::libiberty Library::capstone)
target_link_libraries(memprof_core PUBLIC ${LIBRARIES} Threads::Threads ${CMAKE_DL_LIBS} m c Library::libiberty)
if(TARGET Library::libtraceevent)
    set_property(SOURCE src/tracepoint/traceevent.c APPEND PROPERTY COMPILE_DEFINITIONS HAVE_LIBTRACEEVENT)
endif()
# Capstone is loaded when it is needed, so only its headers are used here.
if(TARGET Library::capstone)
    set_source_files_properties(src/arch/arm64/disassemble.c PROPERTIES
                                COMPILE_DEFINITIONS HAVE_CAPSTONE INCLUDE_DIRECTORIES ${capstone_INCLUDE_DIR})
endif()

file(GLOB CLI_SOURCES CONFIGURE_DEPENDS src/cli/*.c)
add_executable(memprof ${CLI_SOURCES})
target_compile_definitions(memprof PRIVATE MEMPROF_VERSION="${PROJECT_VERSION}")
target_link_libraries(memprof PRIVATE memprof_core)
# Each sample passes many small functions in different files. Only memprof itself is optimised as a
# whole; the tests link the ordinary code in the same objects, which is far quicker.
if(CMAKE_C_COMPILER_ID STREQUAL "GNU" AND NOT MEMPROF_SANITIZE)
    target_compile_options(memprof_core PRIVATE -flto -ffat-lto-objects)
    target_link_options(memprof PRIVATE -flto=auto)
    target_link_options(memprof_core INTERFACE $<$<NOT:$<STREQUAL:$<TARGET_PROPERTY:NAME>,memprof>>:-fno-lto>)
endif()
install(DIRECTORY include/memprof DESTINATION include)

add_subdirectory(self-test)
add_subdirectory(packaging)
add_subdirectory(bench)
add_subdirectory(tests)
