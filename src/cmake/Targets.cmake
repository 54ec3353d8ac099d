# Writes a source that only includes the given files of the current folder.
function(driftlock_write_group path)
  list(TRANSFORM ARGN REPLACE ".+" "#include \"${CMAKE_CURRENT_SOURCE_DIR}/\\0\"\n" OUTPUT_VARIABLE lines)
  string(JOIN "" text ${lines})
  file(CONFIGURE OUTPUT ${path} CONTENT "@text@" @ONLY)
endfunction()

# driftlock_sources(TARGET FOLDERS folder... [ALONE file...] [EXCEPT file...] [GROUP count])
#
# Gives TARGET the .cpp files that lie directly in the folders. Most of a small file's time goes
# into its headers, so they are compiled in groups of at most GROUP files, 20 by default. The names
# in their unnamed namespaces must therefore differ. ALONE names files that stay out of the groups,
# and EXCEPT files that are not TARGET's.
function(driftlock_sources target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "GROUP" "FOLDERS;ALONE;EXCEPT")
  list(TRANSFORM arg_FOLDERS APPEND /*.cpp)
  list(TRANSFORM arg_FOLDERS REPLACE "^\\./" "")
  file(GLOB files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ${arg_FOLDERS})
  list(REMOVE_ITEM files ${arg_ALONE} ${arg_EXCEPT})
  target_sources(${target} PRIVATE ${arg_ALONE})
  list(LENGTH files count)
  if(NOT DRIFTLOCK_GROUP_SOURCES OR count LESS 2)
    target_sources(${target} PRIVATE ${files})
    return()
  endif()
  if(NOT arg_GROUP)
    set(arg_GROUP 20)
  endif()
  math(EXPR groups "(${count} + ${arg_GROUP} - 1) / ${arg_GROUP}")
  math(EXPR size "(${count} + ${groups} - 1) / ${groups}")
  math(EXPR last "${count} - 1")
  foreach(first RANGE 0 ${last} ${size})
    list(SUBLIST files ${first} ${size} members)
    # Clang's tools analyse the included sources only if the group has such a name.
    math(EXPR number "${first} / ${size} + 1")
    set(group ${CMAKE_CURRENT_BINARY_DIR}/UnifiedSource-${target}-${number}.cpp)
    driftlock_write_group(${group} ${members})
    target_sources(${target} PRIVATE ${group})
    # g++ takes the members for headers, in which a type of an unnamed namespace would be a mistake.
    set_source_files_properties(${group} PROPERTIES COMPILE_OPTIONS $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
  endforeach()
  driftlock_lint_together(${files})
  # Nothing builds this. It gives each file its own entry in compile_commands.json, for clangd and
  # for linting one file.
  add_library(${target}_by_file OBJECT EXCLUDE_FROM_ALL ${files})
  foreach(property INCLUDE_DIRECTORIES COMPILE_DEFINITIONS COMPILE_OPTIONS)
    set_property(TARGET ${target}_by_file PROPERTY ${property} "$<TARGET_PROPERTY:${target},${property}>")
  endforeach()
  target_link_libraries(${target}_by_file PRIVATE "$<TARGET_PROPERTY:${target},LINK_LIBRARIES>")
endfunction()

# Lets ci/lint read these sources of the current folder as one. They must have the same flags.
function(driftlock_lint_together)
  file(RELATIVE_PATH folder ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_SOURCE_DIR})
  set(line "")
  foreach(file IN LISTS ARGN)
    cmake_path(SET path NORMALIZE ${folder}/${file})
    string(APPEND line "${path} ")
  endforeach()
  set_property(GLOBAL APPEND_STRING PROPERTY DRIFTLOCK_GROUPS "${line}\n")
endfunction()

# Writes a line for each such set to groups.txt in the build folder.
function(driftlock_list_groups)
  get_property(groups GLOBAL PROPERTY DRIFTLOCK_GROUPS)
  file(WRITE ${PROJECT_BINARY_DIR}/groups.txt "${groups}")
endfunction()

# driftlock_library(NAME ...) makes the static library driftlock::NAME. It takes the arguments of
# driftlock_sources.
function(driftlock_library name)
  add_library(driftlock_${name} STATIC)
  add_library(driftlock::${name} ALIAS driftlock_${name})
  driftlock_sources(driftlock_${name} ${ARGN})
endfunction()

# For code that only arranges work that is done elsewhere, and builds a quarter faster this way.
function(driftlock_optimise_lightly target)
  target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-O1>)
endfunction()

# The same for one that also goes into the shared library, which offers its symbols to users.
function(driftlock_public_library name)
  driftlock_library(${name} ${ARGN})
  set_target_properties(driftlock_${name} PROPERTIES CXX_VISIBILITY_PRESET default)
  target_compile_options(driftlock_${name} PRIVATE -fno-semantic-interposition)
  target_compile_definitions(driftlock_${name} PRIVATE DRIFTLOCK_ANY_DETECTOR)
  set_property(GLOBAL APPEND PROPERTY DRIFTLOCK_PUBLIC_LIBRARIES driftlock_${name})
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

# driftlock_test(NAME [LIBRARIES library...] [FILTER pattern] [OPTIMISED] ...) makes bin/NAME-tests and
# registers its tests, or those that GoogleTest's filter picks. It also takes the arguments of
# driftlock_sources. OPTIMISED is for tests that do much work in their own code. Optimising the others
# takes longer than running them.
function(driftlock_test name)
  if(NOT DRIFTLOCK_TESTS)
    return()
  endif()
  cmake_parse_arguments(PARSE_ARGV 1 arg "OPTIMISED" "FILTER" "LIBRARIES")
  add_executable(${name}-tests)
  driftlock_sources(${name}-tests ${arg_UNPARSED_ARGUMENTS})
  target_link_libraries(${name}-tests PRIVATE ${arg_LIBRARIES} driftlock::testing GTest::gtest_main)
  if(DRIFTLOCK_SANITIZE OR NOT arg_OPTIMISED)
    target_compile_options(${name}-tests PRIVATE -O0)
  else()
    driftlock_optimise_lightly(${name}-tests)
  endif()
  add_dependencies(${name}-tests driftlock)
  if(NOT arg_FILTER)
    set(arg_FILTER *)
  endif()
  gtest_discover_tests(${name}-tests TEST_FILTER ${arg_FILTER} TEST_PREFIX ${name}/ DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES
                       DISCOVERY_TIMEOUT 60 PROPERTIES TIMEOUT 900)
endfunction()
