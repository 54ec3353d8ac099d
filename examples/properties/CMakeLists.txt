cmake_minimum_required(VERSION 3.22)
project(my_properties CXX)
find_package(driftlock REQUIRED)
enable_testing()

# This cluster finder has a race, so the tests fail until you apply its fix.patch.
driftlock_add_backend(mine SOURCES ../backend/my_clusters.cu)
driftlock_add_properties(my-properties SOURCES my_properties.cpp BACKEND mine)
