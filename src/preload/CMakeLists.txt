# The shim runs inside the workload, so it is always optimised, never instrumented, and binds its
# symbols before the first malloc. memprof looks for it beside itself and in ../lib/memprof.
file(GLOB SHIM_SOURCES CONFIGURE_DEPENDS *.c)
add_library(memprof-heap MODULE ${SHIM_SOURCES})
target_include_directories(memprof-heap PRIVATE ..)
target_compile_definitions(memprof-heap PRIVATE _GNU_SOURCE)
target_compile_options(memprof-heap PRIVATE -O2 -fno-sanitize=all -fvisibility=hidden -fno-plt
                                            -fasynchronous-unwind-tables -fno-builtin-malloc -mprfchw)
target_link_options(memprof-heap PRIVATE -fno-sanitize=all LINKER:-z,now,-z,defs)
set_target_properties(memprof-heap PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
install(TARGETS memprof-heap DESTINATION lib/memprof)
