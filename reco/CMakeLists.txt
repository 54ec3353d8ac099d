driftlock_public_library(reco
  configuration.cpp configuration_files.cpp configuration_rules.cpp context.cpp inspection.cpp outputs.cpp
  stage_runner.cpp workflow.cpp)
target_link_libraries(driftlock_reco PUBLIC driftlock::harness)

driftlock_test(reco SOURCES tests/configuration_test.cpp tests/context_test.cpp tests/defaults_test.cpp
                            tests/every_setting_test.cpp
               LIBRARIES driftlock::reco driftlock::simulator)
