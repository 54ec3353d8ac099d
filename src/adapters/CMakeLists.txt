configure_file(driftlock-o2 ${PROJECT_BINARY_DIR}/bin/driftlock-o2 COPYONLY)
install(PROGRAMS driftlock-o2 DESTINATION bin)

if(DRIFTLOCK_TESTS)
  find_package(Python 3.10 QUIET COMPONENTS Interpreter)
  if(Python_FOUND)
    add_test(NAME adapters/o2 COMMAND ${Python_EXECUTABLE} -B ${CMAKE_CURRENT_SOURCE_DIR}/tests/test_o2.py)
  endif()
endif()
