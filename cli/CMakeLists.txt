add_executable(driftlock
  findings.cpp inspect.cpp main.cpp make_frames.cpp qa.cpp report.cpp setup.cpp verify.cpp)
driftlock_headers(driftlock PRIVATE cli)
target_link_libraries(driftlock PRIVATE driftlock::harness driftlock::simulator CLI11::CLI11 TBB::tbb)
target_compile_definitions(driftlock PRIVATE DRIFTLOCK_VERSION="${PROJECT_VERSION}")
add_dependencies(driftlock driftlock_modules)

driftlock_test(cli SOURCES tests/commands_test.cpp tests/conformance_test.cpp tests/program.cpp
               LIBRARIES nlohmann_json::nlohmann_json)
if(DRIFTLOCK_TESTS)
  driftlock_headers(cli-tests PRIVATE cli)
  add_dependencies(cli-tests driftlock)
endif()
