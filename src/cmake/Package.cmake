# What users get: the shared library, its headers, the CMake package and the archive. The build folder
# is laid out like an installation, so find_package and FetchContent can use it as one.

include(CMakePackageConfigHelpers)

get_property(targets GLOBAL PROPERTY DRIFTLOCK_PUBLIC_LIBRARIES)
list(TRANSFORM targets REPLACE .+ "$<TARGET_OBJECTS:\\0>" OUTPUT_VARIABLE objects)
add_library(driftlock_shared SHARED ${objects})
set_target_properties(driftlock_shared PROPERTIES OUTPUT_NAME driftlock)
target_link_libraries(driftlock_shared PRIVATE ${targets})
# A checked module's instrumented copies of the standard templates must not replace the library's.
target_link_options(driftlock_shared PRIVATE LINKER:-Bsymbolic-functions,--exclude-libs,ALL)
add_dependencies(driftlock_shared driftlock_modules)
driftlock_install(driftlock_shared lib)

# The public headers need no other library's, but for GoogleTest's and RapidCheck's in properties/.
install(DIRECTORY include/driftlock DESTINATION include)
set(link ${PROJECT_BINARY_DIR}/include/driftlock)
if(NOT IS_SYMLINK ${link})
  file(REMOVE_RECURSE ${link})
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/include)
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/include/driftlock ${link} SYMBOLIC)
endif()

# The sources that are compiled into users' modules, with the private headers that they include.
file(GLOB shipped CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}
  gpu/runtime/* gpu/primitives/indexing.cu gpu/primitives/scan_sort_* src/checker/cudart/*)
while(shipped)
  list(POP_FRONT shipped file)
  configure_file(${file} ${PROJECT_BINARY_DIR}/lib/driftlock/sources/${file} COPYONLY)
  file(STRINGS ${file} private REGEX "^#include \".*/.*\"")
  list(TRANSFORM private REPLACE "^#include \"(.*)\".*" "\\1")
  list(APPEND shipped ${private})
endwhile()

set(package ${PROJECT_BINARY_DIR}/lib/cmake/driftlock)
foreach(file AddBackend.cmake AddCheck.cmake DeviceCode.cmake Flags.cmake StandIn.cmake Twins.cmake driftlock-config.cmake keep-device-code)
  configure_file(src/cmake/${file} ${package}/${file} COPYONLY)
endforeach()
configure_file(src/cmake/AddProperties.cmake ${package}/AddProperties.cmake @ONLY)
write_basic_package_version_file(${package}/driftlock-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(DIRECTORY ${package} DESTINATION lib/cmake USE_SOURCE_PERMISSIONS)
foreach(folder check include kernel-include pages sources)
  install(DIRECTORY ${PROJECT_BINARY_DIR}/lib/driftlock/${folder} DESTINATION lib/driftlock)
endforeach()
install(DIRECTORY docs examples tolerances DESTINATION share/driftlock)
install(FILES README.md CHANGELOG.md DESTINATION share/driftlock)
install(SCRIPT src/cmake/InstalledLinks.cmake)

configure_file(ci/gate/driftlock-gate ${PROJECT_BINARY_DIR}/bin/driftlock-gate COPYONLY)
install(PROGRAMS ci/gate/driftlock-gate DESTINATION bin)
install(FILES ci/gate/action.yml DESTINATION share/driftlock/gate)

# The archive and the wheel bring the libraries that a machine may lack. The C and C++ runtimes and
# the GPU's must be its own.
install(RUNTIME_DEPENDENCY_SET driftlock_libraries
  DESTINATION lib/driftlock/system COMPONENT libraries EXCLUDE_FROM_ALL
  PRE_EXCLUDE_REGEXES "^(ld-linux.*|lib(c|m|dl|rt|pthread|resolv|stdc\\+\\+|gcc_s|amdhip64|driftlock.*))\\.so")

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_SOURCE_GENERATOR "")
  set(CPACK_PACKAGE_FILE_NAME driftlock-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
  set(CPACK_INSTALL_CMAKE_PROJECTS
    ${PROJECT_BINARY_DIR} driftlock driftlock / ${PROJECT_BINARY_DIR} driftlock libraries /)
  include(CPack)
else()
  include(${package}/driftlock-config.cmake)
  add_dependencies(driftlock::driftlock driftlock_shared driftlock driftlock-audit)
  if(TARGET property-tests)
    add_dependencies(driftlock::driftlock property-tests)
  endif()
endif()
