driftlock_public_library(simulator FOLDERS .)
target_include_directories(driftlock_simulator SYSTEM PRIVATE ${DRIFTLOCK_RANDOM123_INCLUDE})
target_link_libraries(driftlock_simulator PUBLIC driftlock::core PRIVATE TBB::tbb)

driftlock_test(simulator FOLDERS tests OPTIMISED LIBRARIES driftlock::simulator)
