cmake_minimum_required(VERSION 3.22)
project(my_constructor CXX)
find_package(driftlock REQUIRED)
enable_testing()

driftlock_add_backend(constructor SOURCES my_constructor.cu)
