#pragma once

#include <vector>

/// The squares of the values, ascending, and each only once.
std::vector<int> distinct_squares(const std::vector<short>& values);
