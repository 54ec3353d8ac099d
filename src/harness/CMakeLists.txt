driftlock_public_library(harness FOLDERS . qa)
target_link_libraries(driftlock_harness PUBLIC driftlock::io driftlock::report PRIVATE Boost::headers ${CMAKE_DL_LIBS})

driftlock_test(harness FOLDERS tests LIBRARIES driftlock::harness driftlock::simulator)
