driftlock_library(testing FOLDERS .)
target_link_libraries(driftlock_testing PUBLIC driftlock::core GTest::gmock GTest::gtest nlohmann_json::nlohmann_json)
driftlock_optimise_lightly(driftlock_testing)
target_compile_definitions(driftlock_testing PRIVATE DRIFTLOCK_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
