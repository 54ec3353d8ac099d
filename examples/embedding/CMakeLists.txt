cmake_minimum_required(VERSION 3.22)
project(my_pipeline CXX)
find_package(driftlock REQUIRED)

add_executable(embed embed.cpp)
target_link_libraries(embed PRIVATE driftlock::driftlock)
