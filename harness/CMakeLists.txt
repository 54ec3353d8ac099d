driftlock_library(harness
  comparison.cpp difference.cpp matching.cpp modules.cpp pipeline.cpp quality.cpp tolerance_file.cpp
  verify.cpp)
target_link_libraries(driftlock_harness PUBLIC driftlock::io PRIVATE ${CMAKE_DL_LIBS})

driftlock_test(harness SOURCES tests/verify_test.cpp
               LIBRARIES driftlock::harness driftlock::simulator)
