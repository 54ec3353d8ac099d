// Thrust code that knows nothing of driftlock.

#include "distinct.hpp"

#include <thrust/device_vector.h>
#include <thrust/sort.h>
#include <thrust/transform.h>
#include <thrust/unique.h>

std::vector<int> distinct_squares(const std::vector<short>& values) {
  thrust::device_vector<int> squares(values.begin(), values.end());
  thrust::transform(squares.begin(), squares.end(), squares.begin(), squares.begin(),
                    cuda::std::multiplies<int>());
  thrust::sort(squares.begin(), squares.end());
  squares.erase(thrust::unique(squares.begin(), squares.end()), squares.end());
  std::vector<int> result(squares.size());
  thrust::copy(squares.begin(), squares.end(), result.begin());
  return result;
}
