if(CMAKE_SYSTEM_PROCESSOR STREQUAL "aarch64")
    set(HOST_ARCH_FOLDER ${CMAKE_CURRENT_LIST_DIR})
    # Outlined atomics would ask libc for __getauxval, which not every one has.
    set(HOST_SHIM_FLAGS -mno-outline-atomics -mbranch-protection=standard)
endif()
