# Builds users' own properties. docs/properties.md is the manual.

# driftlock_add_properties(NAME SOURCES file... [BACKEND name] [INCLUDE_DIRECTORIES folder...]
#                          [DEFINITIONS name=value...] [LIBRARIES library...])
#
# Builds a GoogleTest program NAME, and adds it as the test NAME. BACKEND is the name that an earlier
# driftlock_add_backend was given. There is then a test NAME/DEVICE for each of its modules instead.
function(driftlock_add_properties name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "BACKEND" "SOURCES;INCLUDE_DIRECTORIES;DEFINITIONS;LIBRARIES")
  if(arg_UNPARSED_ARGUMENTS OR arg_KEYWORDS_MISSING_VALUES MATCHES BACKEND OR NOT arg_SOURCES)
    message(FATAL_ERROR
      "driftlock_add_properties(${name}) needs SOURCES, takes one name as BACKEND, and takes nothing unnamed")
  endif()
  cmake_path(SET libraries NORMALIZE ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/../..)
  if(NOT EXISTS ${libraries}libdriftlock-properties.a AND NOT TARGET driftlock_properties)
    message(FATAL_ERROR "${name} needs the generators, but this driftlock was built without DRIFTLOCK_TESTS")
  endif()
  find_package(GTest REQUIRED)
  find_package(rapidcheck REQUIRED)
  # GoogleTest's binary interface changes between versions.
  if(GTest_VERSION AND NOT GTest_VERSION STREQUAL "@GTest_VERSION@")
    message(FATAL_ERROR
      "${name} needs GoogleTest @GTest_VERSION@, with which driftlock was built, and not ${GTest_VERSION}")
  endif()
  include(${CMAKE_CURRENT_FUNCTION_LIST_DIR}/Flags.cmake)

  add_executable(${name} ${arg_SOURCES})
  target_include_directories(${name} PRIVATE ${arg_INCLUDE_DIRECTORIES})
  target_compile_definitions(${name} PRIVATE ${arg_DEFINITIONS})
  target_compile_options(${name} PRIVATE ${DRIFTLOCK_EXACT_HOST_FLAGS})
  target_link_libraries(${name} PRIVATE
    ${arg_LIBRARIES} ${libraries}libdriftlock-properties.a driftlock::driftlock GTest::gtest rapidcheck)

  if(NOT DEFINED arg_BACKEND)
    add_test(NAME ${name} COMMAND ${name})
    return()
  endif()
  set(has_module OFF)
  foreach(device emu ptx cuda hip)
    set(module ${arg_BACKEND}-${device})
    if(TARGET ${module}.checked)
      set(module ${module}.checked)
    endif()
    if(TARGET ${module})
      set(has_module ON)
      add_test(NAME ${name}/${device} COMMAND ${name})
      set_tests_properties(${name}/${device} PROPERTIES ENVIRONMENT DRIFTLOCK_BACKENDS=$<TARGET_FILE:${module}>)
      _driftlock_skip_if_absent(${name}/${device} ${device})
    endif()
  endforeach()
  if(NOT has_module)
    message(FATAL_ERROR "${name}: BACKEND names ${arg_BACKEND}, which no earlier driftlock_add_backend has built")
  endif()
endfunction()
