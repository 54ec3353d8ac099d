cmake_minimum_required(VERSION 3.22)
project(my_sectors CXX)
find_package(driftlock REQUIRED)
enable_testing()

driftlock_add_backend(sectors SOURCES my_sectors.cu VERIFY --preset gun --tracks 100)
driftlock_add_kernel_test(distinct KERNELS distinct.cu SOURCES distinct_test.cpp)
