#pragma once

// Frames whose digits are too many to hold at once. Sectors are clustered independently, and
// without the neural finder so are rows, so a frame may be cut between any two of them.

#include <driftlock/core/clusters.hpp>
#include <driftlock/core/digits.hpp>
#include <driftlock/core/product.hpp>

#include <functional>

namespace driftlock {

using SectorVisitor = std::function<void(std::uint32_t sector, Digits digits)>;

/// Digits that are read or made when they are asked for. As a product's resident form, it gives the
/// whole frame to code that calls `host()`, and slices to code that uses the functions below.
class DigitSource : public Resident<Digits> {
 public:
  /// Roughly how many digits the sector has.
  [[nodiscard]] virtual std::size_t estimate(std::uint32_t sector) const = 0;
  /// The frame without the digits of other sectors than those from `first` to before `end`.
  [[nodiscard]] virtual Digits sectors(std::uint32_t first, std::uint32_t end) const = 0;

  /// Visits each sector in turn, on the calling thread.
  virtual void for_each_sector(const SectorVisitor& visit) const;

  [[nodiscard]] Digits download() const final { return sectors(0, kSectors); }
};

/// Is told how many of a task's parts are done.
using Progress = std::function<void(std::size_t done, std::size_t total)>;

// As DigitSource's, for digits in any form.
std::size_t estimated_digits(const Product<Digits>& digits, std::uint32_t sector);
Digits digits_of_sectors(const Product<Digits>& digits, std::uint32_t first, std::uint32_t end);
void for_each_sector(const Product<Digits>& digits, const Progress& progress,
                     const SectorVisitor& visit);

/// The number of digits in memory, in a file or in raw pages.
std::size_t count_digits(const Product<Digits>& digits);

/// Cuts `count` parts into runs of at most `most` in size, or else of one part. Returns each run's
/// first part, and `count`.
std::vector<std::uint32_t> slice_starts(std::uint32_t count, std::size_t most,
                                        const std::function<std::size_t(std::uint32_t)>& size_of);

/// The frame without the digits of other global rows than those from `first` to before `end`.
Digits digits_of_rows(const Digits& digits, std::uint32_t first, std::uint32_t end);

/// Adds a slice whose rows all lie after those that are occupied so far.
void append_rows(Digits& digits, const Digits& later);
void append_rows(Clusters& clusters, const Clusters& later);

}  // namespace driftlock
