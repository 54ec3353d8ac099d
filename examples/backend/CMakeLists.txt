cmake_minimum_required(VERSION 3.22)
project(my_clusters CXX)
find_package(driftlock REQUIRED)
enable_testing()

driftlock_add_backend(mine SOURCES my_clusters.cu)
