#pragma once

#include <driftlock/core/geometry.hpp>
#include <driftlock/gpu/runtime/launch.hpp>

namespace driftlock::gpu {

/// One track's column in a table of kRows lines, which holds a value for each row. Neighbouring
/// threads on the same row touch neighbouring words.
template <class Value>
class RowHits {
 public:
  __device__ RowHits(Span<Value> table, std::size_t column)
      : first_(table.data() + column), stride_(table.size() / kRows) {}

  __device__ Value& operator[](std::uint32_t row) const { return first_[row * stride_]; }

 private:
  Value* first_;
  std::size_t stride_;
};

}  // namespace driftlock::gpu
