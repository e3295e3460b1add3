# The shim runs inside the workload, so it is always optimised, never instrumented, and binds its
# symbols before the first malloc. memprof looks for it beside itself and in ../lib/memprof.
file(GLOB_RECURSE SHIM_SOURCES CONFIGURE_DEPENDS *.c)
add_library(memprof-heap MODULE ${SHIM_SOURCES})
target_include_directories(memprof-heap PRIVATE .. ${HOST_ARCH_FOLDER})
target_include_directories(memprof-heap SYSTEM PRIVATE ${libdw_INCLUDE_DIRS}) # for dwarf.h
target_compile_definitions(memprof-heap PRIVATE _GNU_SOURCE)
set(SHIM_FLAGS -O3 ${HOST_SHIM_FLAGS} $<$<C_COMPILER_ID:GNU>:-flto=auto> -fno-sanitize=all)
target_compile_options(memprof-heap PRIVATE ${SHIM_FLAGS} -fvisibility=hidden -fno-plt
                                            -fasynchronous-unwind-tables -fno-builtin-malloc)
# It must load under old and other C libraries, so it asks for nothing new from them. It finds the
# number of its own symbols in the System V hash table.
target_compile_options(memprof-heap PRIVATE -U_FORTIFY_SOURCE -fno-stack-protector)
target_link_options(memprof-heap PRIVATE ${SHIM_FLAGS} LINKER:-z,now,-z,defs,-z,nopack-relative-relocs
                                         LINKER:--hash-style=both,-Bsymbolic-functions
                                         LINKER:--wrap=memcpy,--wrap=memmove,--wrap=memset
                                         LINKER:--version-script=${HOST_ARCH_FOLDER}/shim.map)
set_target_properties(memprof-heap PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
install(TARGETS memprof-heap DESTINATION lib/memprof)
