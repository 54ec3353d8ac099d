#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace driftlock::io {

inline constexpr int kHepMcFinalState = 1;

/// The HepMC library trusts its input: it takes any word for 0, believes every count, and follows
/// references that lead nowhere. So an event's lines pass here first. Faults throw InputError.
class HepMcCheck {
 public:
  explicit HepMcCheck(int version) : version_(version) {}

  /// An E, U, V or P line. The first is the E line.
  void add(std::string_view line);
  /// Returns the event in a form that the library reads whole.
  [[nodiscard]] const std::string& finish() const;
  [[nodiscard]] std::size_t final_state_particles() const { return final_state_; }

 private:
  void add_to_version_2();
  void add_to_version_3();
  /// Keeps the first `count` words, and then `rest`.
  void keep(std::size_t count, std::string_view rest = {});
  [[nodiscard]] int integer(std::size_t word) const;
  /// Returns the word behind a list whose length stands at `word`.
  [[nodiscard]] std::size_t after_list(std::size_t word, std::size_t words_each = 1) const;

  int version_;
  std::vector<std::string_view> words_;
  long long vertices_due_ = 0, particles_due_ = 0;
  int particles_ = 0, vertex_ = 0;
  std::size_t final_state_ = 0;
  std::string text_;
  std::set<int> vertices_, named_vertices_;
  /// The particles that are named as parents, and those that vertices list as incoming.
  std::set<int> parents_, incoming_;
};

}  // namespace driftlock::io
