cmake_minimum_required(VERSION 3.22)
project(my_histogram CXX)
find_package(driftlock REQUIRED)
enable_testing()

driftlock_add_kernel_test(histogram KERNELS histogram.cu SOURCES histogram_test.cpp)
