# Lets the users of `target` include the current folder as <driftlock/NAME/...>. Each library has
# its own include root, so one that is not linked cannot be included either.
function(driftlock_headers target scope name)
  set(root ${PROJECT_BINARY_DIR}/include/${name})
  file(MAKE_DIRECTORY ${root}/driftlock)
  if(NOT IS_SYMLINK ${root}/driftlock/${name})
    file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${root}/driftlock/${name} SYMBOLIC)
  endif()
  target_include_directories(${target} ${scope} ${root})
endfunction()

# driftlock_library(NAME sources...) makes the static library driftlock::NAME.
function(driftlock_library name)
  add_library(driftlock_${name} STATIC ${ARGN})
  add_library(driftlock::${name} ALIAS driftlock_${name})
  driftlock_headers(driftlock_${name} PUBLIC ${name})
endfunction()

# The same for one that also goes into the shared library, which offers its symbols to users.
function(driftlock_public_library name)
  driftlock_library(${name} ${ARGN})
  set_target_properties(driftlock_${name} PROPERTIES CXX_VISIBILITY_PRESET default)
  target_compile_options(driftlock_${name} PRIVATE -fno-semantic-interposition)
endfunction()

# Installs a target in `folder`, which is also its place in the build tree. From there it finds our
# libraries and, in an archive, the others. Those find one another by the same, older kind of path.
function(driftlock_install target folder)
  file(RELATIVE_PATH to_libraries /prefix/${folder} /prefix/lib)
  set_target_properties(${target} PROPERTIES
    INSTALL_RPATH "$ORIGIN/${to_libraries};$ORIGIN/${to_libraries}/driftlock/system"
    INSTALL_RPATH_USE_LINK_PATH ON BUILD_WITH_INSTALL_RPATH ON)
  target_link_options(${target} PRIVATE LINKER:--disable-new-dtags)
  install(TARGETS ${target} RUNTIME_DEPENDENCY_SET driftlock_libraries DESTINATION ${folder})
endfunction()

# driftlock_module(NAME FOLDER sources...) makes a back end, lib/driftlock/FOLDER/NAME.so.
add_custom_target(driftlock_modules)
function(driftlock_module name folder)
  add_library(driftlock_module_${name} MODULE ${ARGN})
  set_target_properties(driftlock_module_${name} PROPERTIES
    PREFIX "" OUTPUT_NAME ${name} LINKER_LANGUAGE CXX
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/driftlock/${folder})
  target_link_libraries(driftlock_module_${name} PRIVATE driftlock::core)
  target_link_options(driftlock_module_${name} PRIVATE LINKER:-z,defs,-Bsymbolic,--exclude-libs,ALL)
  add_dependencies(driftlock_modules driftlock_module_${name})
  if(folder STREQUAL "backends")
    driftlock_install(driftlock_module_${name} lib/driftlock/backends)
  endif()
endfunction()

# driftlock_test(NAME SOURCES ... LIBRARIES ... [FILTER pattern]) makes bin/NAME-tests and registers
# its tests, or those that GoogleTest's filter picks.
function(driftlock_test name)
  if(NOT DRIFTLOCK_TESTS)
    return()
  endif()
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "FILTER" "SOURCES;LIBRARIES")
  add_executable(${name}-tests ${arg_SOURCES})
  target_link_libraries(${name}-tests PRIVATE ${arg_LIBRARIES} driftlock::testing GTest::gtest_main)
  if(DRIFTLOCK_SANITIZE)
    target_compile_options(${name}-tests PRIVATE -O0)  # Optimising them takes longer than running them.
  else()
    target_compile_options(${name}-tests PRIVATE $<$<CONFIG:Release>:-O1>)
  endif()
  add_dependencies(${name}-tests driftlock_modules)
  if(NOT arg_FILTER)
    set(arg_FILTER *)
  endif()
  gtest_discover_tests(${name}-tests TEST_FILTER ${arg_FILTER} TEST_PREFIX ${name}/ DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES
                       DISCOVERY_TIMEOUT 60 PROPERTIES TIMEOUT 900)
endfunction()
