# For find_package(driftlock), in an installation or a build folder. docs/install.md lists what it gives.

if(CMAKE_VERSION VERSION_LESS 3.22)
  message(FATAL_ERROR "driftlock needs CMake 3.22 or later")
endif()
cmake_policy(PUSH)
cmake_policy(VERSION 3.22)
get_filename_component(DRIFTLOCK_PREFIX ${CMAKE_CURRENT_LIST_DIR}/../../.. ABSOLUTE)
set(DRIFTLOCK_COMMAND ${DRIFTLOCK_PREFIX}/bin/driftlock)

if(NOT TARGET driftlock::driftlock)
  add_executable(driftlock::command IMPORTED GLOBAL)
  set_target_properties(driftlock::command PROPERTIES IMPORTED_LOCATION ${DRIFTLOCK_COMMAND})
  add_library(driftlock::driftlock SHARED IMPORTED GLOBAL)
  set_target_properties(driftlock::driftlock PROPERTIES
    IMPORTED_LOCATION ${DRIFTLOCK_PREFIX}/lib/libdriftlock.so
    INTERFACE_COMPILE_FEATURES cxx_std_20
    INTERFACE_INCLUDE_DIRECTORIES ${DRIFTLOCK_PREFIX}/include
    INTERFACE_LINK_LIBRARIES ${DRIFTLOCK_PREFIX}/lib/libdriftlock-interruption.so
    INTERFACE_LINK_OPTIONS "-Wl,-rpath-link,${DRIFTLOCK_PREFIX}/lib/driftlock/system")
endif()

include(${CMAKE_CURRENT_LIST_DIR}/AddBackend.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/AddCheck.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/AddProperties.cmake)
cmake_policy(POP)
