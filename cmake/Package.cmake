# What users get: the shared library, its headers, the CMake package and the archive. The build folder
# is laid out like an installation, so find_package and FetchContent can use it as one.

include(CMakePackageConfigHelpers)

set(public_libraries core io simulator harness reco)
list(TRANSFORM public_libraries PREPEND driftlock_ OUTPUT_VARIABLE targets)
list(TRANSFORM targets REPLACE .+ "$<TARGET_OBJECTS:\\0>" OUTPUT_VARIABLE objects)
add_library(driftlock_shared SHARED ${objects})
set_target_properties(driftlock_shared PROPERTIES OUTPUT_NAME driftlock)
target_link_libraries(driftlock_shared PRIVATE ${targets})
target_include_directories(driftlock_shared INTERFACE ${PROJECT_BINARY_DIR}/include)
# A checked module's instrumented copies of the standard templates must not replace the library's.
target_link_options(driftlock_shared PRIVATE LINKER:-Bsymbolic-functions,--exclude-libs,ALL)
add_dependencies(driftlock_shared driftlock_modules)
driftlock_install(driftlock_shared lib)

# The interface. It needs no other library's headers, but for GoogleTest's and RapidCheck's in kernel_test.hpp.
set(public_core ".*\\.hpp")
set(public_io "(calibration_tables|csv_tables|frame_file|output_file|page_file|settings_file|table|onnx/models)\\.hpp")
set(public_simulator "simulator\\.hpp")
set(public_harness
  "(checklist|comparison|difference|dump|findings|frame_queue|idle_settings|modules|neighbourhood|pipeline|pulls|quality|row_crossings|shrink|spot|stand_in|supervision|tolerance|verify|qa/.*)\\.hpp")
set(public_reco "(configuration|context|outputs|results)\\.hpp")
set(public_gpu
  "kernel\\.hpp|runtime/.*|cudart/.*|ptx/virtual_device\\.hpp|primitives/(block_scan|coalescing|indexing|primitives|scan_sort_.*|search)\\..*|emulator/(.*builtins|calls|device|dim3|runtime|space|types)\\.hpp")
set(public_property-tests "kernel_test\\.hpp")
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/include/driftlock)
foreach(folder ${public_libraries} gpu property-tests)
  string(REPLACE property-tests properties name ${folder})
  if(NOT IS_SYMLINK ${PROJECT_BINARY_DIR}/include/driftlock/${name})
    file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${folder} ${PROJECT_BINARY_DIR}/include/driftlock/${name} SYMBOLIC)
  endif()
  file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/${folder} ${folder}/*.[ch]pp ${folder}/*.cu)
  list(FILTER files INCLUDE REGEX "^(${public_${folder}})$")
  list(FILTER files EXCLUDE REGEX "^(tests/|setting_table)")
  foreach(file IN LISTS files)
    get_filename_component(within ${file} DIRECTORY)
    install(FILES ${folder}/${file} DESTINATION include/driftlock/${name}/${within})
  endforeach()
endforeach()

set(package ${PROJECT_BINARY_DIR}/lib/cmake/driftlock)
foreach(file AddBackend.cmake AddCheck.cmake DeviceCode.cmake Flags.cmake StandIn.cmake Twins.cmake driftlock-config.cmake keep-device-code)
  configure_file(cmake/${file} ${package}/${file} COPYONLY)
endforeach()
write_basic_package_version_file(${package}/driftlock-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(DIRECTORY ${package} DESTINATION lib/cmake USE_SOURCE_PERMISSIONS)
foreach(folder check include kernel-include pages)
  install(DIRECTORY ${PROJECT_BINARY_DIR}/lib/driftlock/${folder} DESTINATION lib/driftlock)
endforeach()
install(DIRECTORY docs examples tolerances DESTINATION share/driftlock)
install(FILES README.md CHANGELOG.md DESTINATION share/driftlock)
install(SCRIPT cmake/InstalledLinks.cmake)

configure_file(gate/driftlock-gate ${PROJECT_BINARY_DIR}/bin/driftlock-gate COPYONLY)
install(PROGRAMS gate/driftlock-gate DESTINATION bin)
install(FILES gate/action.yml DESTINATION share/driftlock/gate)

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
