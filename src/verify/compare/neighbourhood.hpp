#pragma once

#include "src/display/spot.hpp"
#include "src/io/table.hpp"

namespace driftlock::verify {

/// What lies around a record in which two results differ. It is small, and needs neither result.
struct Neighbourhood {
  struct Side {
    /// From `first_record` on, each field as text. A side that ends early has fewer.
    std::vector<std::vector<std::string>> records;
    /// Those near `centre`, in its row.
    std::vector<display::Spot> clusters;
    /// If the record is a track, its clusters.
    std::vector<display::Spot> track;
  };

  std::vector<std::string> fields;
  std::size_t first_record = 0;
  /// The cluster that the record is or belongs to. For a track, the first that the sides disagree
  /// on, or else its first.
  std::optional<display::Spot> centre;
  std::vector<display::Spot> digits;  ///< Near `centre`, in its row.
  Side a, b;
};

/// Around `record` of two tables, which describe the stage's result in the two frames.
Neighbourhood neighbourhood_of(Stage stage, std::size_t record, const Frame& a,
                               const io::Table& table_a, const Frame& b, const io::Table& table_b);

}  // namespace driftlock::verify
