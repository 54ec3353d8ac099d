#pragma once

// The search for a record's closest partner within a tolerance.

#include "src/verify/compare/box_tree.hpp"
#include "src/verify/compare/tolerance.hpp"

namespace driftlock::verify {

/// One field of both sides.
struct FieldPair {
  std::string name;
  io::Values a, b;
  FieldTolerance tolerance;

  /// The distance between two records as a share of the tolerance. It is infinite if they are too
  /// far apart.
  [[nodiscard]] double excess(std::size_t i, std::size_t j) const;
};

/// A record's value, or the length of its list. NaN counts as infinite.
double number_at(const io::Values& values, std::size_t i);

/// Those records of B from `first` to before `end` that have no partner yet.
class Partners {
 public:
  /// The fields must outlast it. Ties go to the lowest value of the field `search`.
  Partners(const std::vector<FieldPair>& fields, std::size_t search, std::uint32_t first,
           std::uint32_t end);

  /// Takes out and returns the record of least summed excess from record `i` of A, or kNoIndex.
  std::uint32_t take_closest(std::uint32_t i);

  /// The record that is nearest in the search field alone, or kNoIndex.
  [[nodiscard]] std::uint32_t nearest_in_search_field(std::uint32_t i) const;

 private:
  /// A record is known by its rank, which is its place among these.
  struct Entry {
    double search_value;
    std::uint32_t record;
    bool is_taken = false;
  };
  /// An entry of a list, and the rank of a record that has it.
  using Mention = std::pair<std::uint32_t, std::uint32_t>;

  [[nodiscard]] double cost(std::uint32_t i, std::uint32_t rank, double enough) const;
  void consider(std::uint32_t i, std::uint32_t rank, BoxTree::Best& best) const;
  // The first two give up if they would have to try many records.
  [[nodiscard]] std::optional<BoxTree::Best> by_search_field(std::uint32_t i) const;
  std::optional<BoxTree::Best> by_list(std::uint32_t i, std::size_t field);
  BoxTree::Best by_all_fields(std::uint32_t i);

  const std::vector<FieldPair>& fields_;
  std::size_t search_;
  std::vector<Entry> entries_;
  // These are made when they are first needed.
  std::map<std::size_t, std::vector<Mention>> mentions_by_field_;
  std::optional<BoxTree> tree_;
};

}  // namespace driftlock::verify
