#pragma once

// The words in which users say what to run, what to give and what to show. The table of stages and
// the display use them too, so they lie here, in the namespace in which programs know them.

#include <array>
#include <initializer_list>
#include <string_view>

namespace driftlock::reco {

/// A step is one or more stages that users ask for together. Steps run in this order.
enum class Step { kClustering, kDecompression, kTracking, kMerging, kCompression };
inline constexpr auto kStepNames = std::to_array<std::string_view>(
    {"clustering", "decompression", "tracking", "merging", "compression"});

/// What steps take and give.
enum class Data { kDigits, kClusters, kSectorTracks, kTracks, kCompressed };
inline constexpr auto kDataNames = std::to_array<std::string_view>(
    {"digits", "clusters", "sector-tracks", "tracks", "compressed"});

/// What the event display can show.
enum class Layer { kDigits, kClusters, kTracklets, kSectorTracks, kTracks, kTruth };
inline constexpr auto kLayerNames = std::to_array<std::string_view>(
    {"digits", "clusters", "tracklets", "sector-tracks", "tracks", "truth"});

constexpr std::string_view name_of(Step step) { return kStepNames[static_cast<unsigned>(step)]; }
constexpr std::string_view name_of(Data data) { return kDataNames[static_cast<unsigned>(data)]; }
constexpr std::string_view name_of(Layer layer) {
  return kLayerNames[static_cast<unsigned>(layer)];
}

/// Some of an enumeration's values. As text it is a list, such as `[clustering,tracking]`.
template <class Enum>
class SetOf {
 public:
  /// Visits the members in the order of the enumeration.
  class Iterator {
   public:
    constexpr explicit Iterator(unsigned left) : left_(left) {}
    constexpr Enum operator*() const { return static_cast<Enum>(__builtin_ctz(left_)); }
    constexpr void operator++() { left_ &= left_ - 1; }
    bool operator==(const Iterator&) const = default;

   private:
    unsigned left_;
  };

  constexpr SetOf(std::initializer_list<Enum> members = {}) {
    for (const Enum member : members) insert(member);
  }
  constexpr void insert(Enum member) { bits_ |= 1U << static_cast<unsigned>(member); }
  constexpr void insert(SetOf others) { bits_ |= others.bits_; }
  [[nodiscard]] constexpr bool has(Enum member) const { return has_any_of({member}); }
  [[nodiscard]] constexpr bool has_any_of(SetOf others) const {
    return (bits_ & others.bits_) != 0;
  }
  [[nodiscard]] constexpr Iterator begin() const { return Iterator(bits_); }
  [[nodiscard]] constexpr Iterator end() const { return Iterator(0); }
  bool operator==(const SetOf&) const = default;

 private:
  unsigned bits_ = 0;
};

}  // namespace driftlock::reco
