#pragma once

// A program of cases. `PROGRAM NAME faulty` runs a case with its fault, and `PROGRAM NAME fixed`
// its correct twin. A comment `expect NAME KIND [BUFFER]` marks each line that the one report must
// name.

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <initializer_list>

struct Case {
  const char* name;
  void (*run)(bool fixed);
};

inline int run_case(char** arguments, std::initializer_list<Case> cases) {
  for (const Case& each : cases) {
    if (std::strcmp(each.name, arguments[1]) != 0) continue;
    each.run(std::strcmp(arguments[2], "fixed") == 0);
    cudaDeviceSynchronize();
    return 0;
  }
  return 3;
}

template <class T = int>
T* zeroed(std::size_t count) {
  T* data = nullptr;
  cudaMalloc(&data, count * sizeof(T));
  cudaMemset(data, 0, count * sizeof(T));
  return data;
}

/// A twin must also compute the right thing.
template <class T>
void require_result(bool fixed, const T* device, T expected) {
  T value{};
  cudaMemcpy(&value, device, sizeof value, cudaMemcpyDeviceToHost);
  if (fixed && value != expected) std::exit(4);
}
