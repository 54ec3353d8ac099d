driftlock_public_library(simulator
  deposits.cpp digitiser.cpp electron_yield.cpp flight.cpp given.cpp helix.cpp imperfections.cpp
  ionisation.cpp particles.cpp presets.cpp random.cpp signal.cpp simulator.cpp)
target_include_directories(driftlock_simulator SYSTEM PRIVATE ${DRIFTLOCK_RANDOM123_INCLUDE})
target_link_libraries(driftlock_simulator PUBLIC driftlock::core PRIVATE TBB::tbb)

driftlock_test(simulator SOURCES tests/imperfections_test.cpp tests/simulator_test.cpp
                                 tests/statistics_test.cpp
               LIBRARIES driftlock::simulator)
