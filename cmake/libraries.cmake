# Finds memprof's libraries. Those that are missing or too old are reported together.
find_package(PkgConfig REQUIRED)

# Where scripts/packages.sh builds what the distribution lacks.
list(PREPEND CMAKE_PREFIX_PATH ${PROJECT_BINARY_DIR}/libraries)

# The optional libraries that were not found. The tests read it.
set(MEMPROF_WITHOUT "" CACHE INTERNAL "")

# The version in a header that has it as MAJOR and MINOR macros, or as Zydis's one number.
function(version_in_header header result)
    file(READ ${header} text)
    if(text MATCHES "_VERSION_MAJOR[ \t]+([0-9]+).*_VERSION_MINOR[ \t]+([0-9]+)")
        set(${result} ${CMAKE_MATCH_1}.${CMAKE_MATCH_2} PARENT_SCOPE)
    elseif(text MATCHES "_VERSION [^\n]*0x000([0-9])000([0-9])")
        set(${result} ${CMAKE_MATCH_1}.${CMAKE_MATCH_2} PARENT_SCOPE)
    else()
        set(${result} "one of unknown version" PARENT_SCOPE)
    endif()
endfunction()

# find_dependency(NAME [VERSION least] [OPTIONAL what_it_is_for] [HEADER names... LIBRARY name])
#
# If the library is there and new enough, makes the target Library::NAME and adds it to LIBRARIES.
# Without HEADER, NAME is a pkg-config module.
function(find_dependency name)
    cmake_parse_arguments(PARSE_ARGV 1 "" "" "VERSION;OPTIONAL;LIBRARY" "HEADER")
    set(found none)
    if(_HEADER)
        find_path(${name}_INCLUDE_DIR NAMES ${_HEADER})
        find_library(${name}_LIBRARY ${_LIBRARY})
        if(${name}_INCLUDE_DIR AND ${name}_LIBRARY)
            set(found 0)
            if(_VERSION)
                version_in_header(${${name}_INCLUDE_DIR}/${_HEADER} found)
            endif()
        endif()
        if(found MATCHES "^[0-9]" AND found VERSION_GREATER_EQUAL "${_VERSION}")
            add_library(Library::${name} UNKNOWN IMPORTED)
            set_target_properties(Library::${name} PROPERTIES IMPORTED_LOCATION "${${name}_LIBRARY}"
                                  INTERFACE_INCLUDE_DIRECTORIES "${${name}_INCLUDE_DIR}")
            set(LIBRARIES ${LIBRARIES} Library::${name} PARENT_SCOPE)
            return()
        endif()
        # The next run must look again, and not at the old one only.
        unset(${name}_INCLUDE_DIR CACHE)
        unset(${name}_LIBRARY CACHE)
    else()
        pkg_check_modules(${name} QUIET IMPORTED_TARGET ${name}>=${_VERSION})
        if(${name}_FOUND)
            add_library(Library::${name} INTERFACE IMPORTED)
            target_link_libraries(Library::${name} INTERFACE PkgConfig::${name})
            set(LIBRARIES ${LIBRARIES} Library::${name} PARENT_SCOPE)
            return()
        endif()
        pkg_check_modules(any_${name} QUIET ${name})
        if(any_${name}_FOUND)
            set(found ${any_${name}_VERSION})
        endif()
        unset(any_${name}_FOUND CACHE)
    endif()

    set(wanted ${name})
    if(_VERSION)
        string(APPEND wanted " ${_VERSION} or later")
    endif()
    if(_OPTIONAL)
        message(NOTICE "Building without ${_OPTIONAL}, for lack of ${wanted}; found ${found}")
        set(MEMPROF_WITHOUT ${MEMPROF_WITHOUT} ${name} CACHE INTERNAL "")
    else()
        set(LACKING "${LACKING}  ${wanted}; found ${found}\n" PARENT_SCOPE)
    endif()
endfunction()

find_dependency(libdw VERSION 0.183)
find_dependency(libelf VERSION 0.183)
find_dependency(libcjson VERSION 1.7.10)
find_dependency(liblzma VERSION 5.0)
find_dependency(libunwind-generic VERSION 1.3)
find_dependency(liburcu-cds VERSION 0.10)
find_dependency(libxxhash VERSION 0.8.0) # the first whose XXH3 gives the hashes that recordings hold
find_dependency(libzstd VERSION 1.4.0)
find_dependency(zlib VERSION 1.2)
find_dependency(Zydis VERSION 4.0 HEADER Zydis/Zydis.h LIBRARY Zydis)
find_dependency(Zycore HEADER Zycore/Defines.h LIBRARY Zycore)
find_dependency(libpfm HEADER perfmon/pfmlib.h LIBRARY pfm)
find_dependency(libiberty HEADER libiberty/demangle.h demangle.h LIBRARY iberty)
find_dependency(libtraceevent VERSION 1.5 OPTIONAL "the fields of tracepoints")
find_dependency(libipt OPTIONAL "Intel PT" HEADER intel-pt.h LIBRARY ipt)
find_dependency(capstone OPTIONAL "the text of arm64's instructions"
                HEADER capstone/capstone.h LIBRARY capstone)

if(LACKING)
    message(FATAL_ERROR "memprof needs these libraries, with their headers:\n${LACKING}"
                        "scripts/demo installs them; doc/install.md has other ways.")
endif()
