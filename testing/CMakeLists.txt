driftlock_library(testing support.cpp)
target_link_libraries(driftlock_testing PUBLIC driftlock::core GTest::gmock GTest::gtest)
target_compile_definitions(driftlock_testing PRIVATE DRIFTLOCK_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
