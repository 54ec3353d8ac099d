#pragma once

// Ordinary CUDA, one feature to a function. A failed call throws std::runtime_error.

#include <cuda_runtime_api.h>

#include <vector>

namespace driftlock::test {

/// Reads a constant that the host has set, a device table by way of a pointer to it, and a managed
/// variable, and gives their sum through the last.
int sum_of_variables(int constant, int managed);
/// Reverses the values through so much dynamic shared memory.
cudaError_t reverse_in_shared(std::vector<int>& values, int shared_bytes, bool asks_for_it);
/// Each block reads what the next has written before the grid met.
std::vector<int> rotate_by_grid_sync(int blocks);
/// Tiles of eight sum their lanes' numbers.
std::vector<int> tile_sums(int threads);
/// The sine, the logarithm of the magnitude, and the half-precision square of each value.
std::vector<double> library_functions(const std::vector<double>& values);
/// Through a function that is not inlined, the device's heap and memory of the host's own.
int through_calls_and_heap(int value);
void print_from_two_threads();
/// One stream fills a buffer and another reads it.
int hand_over(bool waits);
/// Tiles of two warps sum their threads' numbers, from a counter that a block's atomic has set.
std::vector<int> wide_tile_sums();
/// Sums rounds of numbers that asynchronous copies bring, by turns, into two buffers.
int sum_by_double_buffering(bool has_last_barrier, bool waits);
/// These misuse a library in a kernel of the user's, or the host's registered memory.
void search_beyond_a_shared_array();
void shuffle_in_a_tile_that_has_lost_lanes();
void race_on_registered_memory();
cudaError_t launch_early(bool waits);
cudaError_t fail_an_assertion();
cudaError_t recurse(int depth);

}  // namespace driftlock::test
