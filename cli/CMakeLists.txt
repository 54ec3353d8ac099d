add_executable(driftlock
  check.cpp command_line.cpp compare.cpp findings.cpp fixture.cpp inspect.cpp main.cpp
  campaign.cpp convert.cpp export_windows.cpp progress.cpp reco.cpp shard.cpp simulate.cpp verify_campaign.cpp
  qa.cpp report.cpp settings.cpp setup.cpp verify.cpp verify_plan.cpp
  display.cpp qa_figures.cpp qa_plots.cpp
  bench.cpp bench_documents.cpp bench_workload.cpp document.cpp)
driftlock_headers(driftlock PRIVATE cli)
target_link_libraries(driftlock PRIVATE driftlock::bench driftlock::reco driftlock::simulator CLI11::CLI11
                                        PkgConfig::xxhash TBB::tbb)
target_compile_definitions(driftlock PRIVATE DRIFTLOCK_VERSION="${PROJECT_VERSION}")
add_dependencies(driftlock driftlock_modules driftlock_hooks driftlock-bench)
driftlock_install(driftlock bin)

driftlock_test(cli
  SOURCES tests/bench_test.cpp tests/campaign_test.cpp tests/long_frames_test.cpp tests/neural_test.cpp
          tests/calibration_test.cpp tests/check_test.cpp tests/commands_test.cpp tests/compare_test.cpp
          tests/conformance_test.cpp tests/pages_test.cpp tests/program.cpp tests/schedules_test.cpp
          tests/virtual_device_test.cpp
  LIBRARIES nlohmann_json::nlohmann_json onnx_proto)
if(DRIFTLOCK_TESTS)
  driftlock_module(unstable examples tests/unstable_module.cpp)
  target_link_libraries(driftlock_module_unstable PRIVATE driftlock::harness)
  driftlock_headers(cli-tests PRIVATE cli)
  add_dependencies(cli-tests driftlock)
endif()
