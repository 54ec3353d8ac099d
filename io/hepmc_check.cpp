#include <driftlock/io/hepmc_check.hpp>

#include <driftlock/core/errors.hpp>
#include <driftlock/core/text.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <tuple>

namespace driftlock::io {
namespace {

void require(bool condition, const char* fault) {
  if (!condition) throw InputError(fault);
}

int integer_of(std::string_view word) {
  if (const std::optional<int> value = parse_number<int>(word)) return *value;
  throw InputError(quoted_excerpt(word) + " is not a whole number");
}

}  // namespace

void HepMcCheck::add(std::string_view line) {
  words_ = split(line, ' ');
  std::erase(words_, "");
  if (words_[0] == "U") {
    require(words_.size() == 3 && (words_[1] == "GEV" || words_[1] == "MEV") &&
                (words_[2] == "MM" || words_[2] == "CM"),
            "the units must be GEV or MEV, and MM or CM");
    return keep(words_.size());
  }
  for (std::size_t i = 1; i < words_.size(); ++i) {
    const std::optional<double> number = parse_number<double>(words_[i]);
    const bool is_syntax =
        version_ == 3 && words_[0] != "P" && (words_[i] == "@" || words_[i][0] == '[');
    if (!is_syntax && !(number && std::isfinite(*number)))
      throw InputError(quoted_excerpt(words_[i]) + " is not a finite number");
  }
  version_ == 2 ? add_to_version_2() : add_to_version_3();
}

/// The library crashes on vertices' weights, and drops what does not descend from an incoming
/// particle. Here every vertex has its own position, so each gets such a particle in place of its
/// ancestors.
void HepMcCheck::add_to_version_2() {
  if (words_[0] == "E") {
    vertices_due_ = integer(8);
    require(after_list(after_list(11)) == words_.size(), "the line is longer than its counts say");
    keep(11, " 0 0");
  } else if (words_[0] == "V") {
    require(particles_due_ == 0, "the vertex before this one lacks particles");
    require(integer(1) < 0 && vertices_.insert(integer(1)).second,
            "a vertex needs a negative number of its own");
    require(integer(7) >= 0 && integer(8) >= 0, "a count is negative");
    require(after_list(9) == words_.size(), "the line is longer than its counts say");
    particles_due_ = static_cast<long long>(integer(7)) + integer(8);
    vertex_ = integer(1);
    keep(7, fmt::format(" {} {} 0\nP 0 22 0 0 1 1 0 4 0 0 {} 0", integer(7) + 1LL, integer(8),
                        vertex_));
  } else {
    require(particles_due_-- > 0, "no vertex counts this particle");
    for (const std::size_t word : {1, 2, 8}) std::ignore = integer(word);
    if (integer(11) != 0) named_vertices_.insert(integer(11));
    require(after_list(12, 2) == words_.size(), "the line is longer than its counts say");
    final_state_ += integer(8) == kHepMcFinalState ? 1 : 0;
    keep(11, fmt::format(" {} 0", integer(11) == vertex_ ? vertex_ : 0));
  }
}

void HepMcCheck::add_to_version_3() {
  const auto require_position_from = [this](std::size_t word) {
    require(words_.size() == word || (words_.size() == word + 5 && words_[word] == "@"),
            "a position is @ and four numbers");
  };
  if (words_[0] == "E") {
    vertices_due_ = integer(2);
    particles_due_ = integer(3);
    require_position_from(4);
  } else if (words_[0] == "V") {
    require(integer(1) < 0 && -integer(1) <= vertices_due_ && vertices_.insert(integer(1)).second,
            "a vertex needs a negative number of its own, within the event's count");
    require(words_.size() > 3 && words_[3].starts_with('[') && words_[3].ends_with(']'),
            "a vertex lists its incoming particles in brackets");
    for (const std::string_view word : split(words_[3].substr(1, words_[3].size() - 2), ',')) {
      if (!word.empty()) incoming_.insert(integer_of(word));
    }
    require_position_from(4);
  } else {
    require(words_.size() == 10, "a particle has nine numbers");
    require(integer(1) == ++particles_, "particles are numbered from 1, without gaps");
    require(integer(2) < particles_, "a particle's parent must come before it");
    for (const std::size_t word : {3, 9}) std::ignore = integer(word);
    if (integer(2) != 0) (integer(2) < 0 ? named_vertices_ : parents_).insert(integer(2));
    --particles_due_;
    final_state_ += integer(9) == kHepMcFinalState ? 1 : 0;
  }
  if (words_[0] == "V" && words_[3] == "[]") words_[3] = "[0]";
  keep(words_.size());
}

const std::string& HepMcCheck::finish() const {
  for (const int vertex : named_vertices_) {
    if (!vertices_.contains(vertex))
      throw InputError(fmt::format("the event has no vertex {}", vertex));
  }
  // A parent that no vertex lists has one that is not written.
  const auto unwritten = std::count_if(parents_.begin(), parents_.end(),
                                       [this](int parent) { return !incoming_.contains(parent); });
  require(particles_due_ == 0 && std::ssize(vertices_) + unwritten == vertices_due_,
          "the event does not have the particles and vertices that it counts");
  require(incoming_.empty() || (*incoming_.begin() >= 0 && *incoming_.rbegin() <= particles_),
          "the event has a vertex that lists an unknown particle");
  return text_;
}

void HepMcCheck::keep(std::size_t count, std::string_view rest) {
  for (std::size_t i = 0; i < count; ++i) text_.append(i > 0 ? " " : "").append(words_[i]);
  text_.append(rest).push_back('\n');
}

int HepMcCheck::integer(std::size_t word) const {
  require(word < words_.size(), "the line ends early");
  return integer_of(words_[word]);
}

std::size_t HepMcCheck::after_list(std::size_t word, std::size_t words_each) const {
  require(integer(word) >= 0, "a count is negative");
  const std::size_t end = word + 1 + words_each * integer(word);
  require(end <= words_.size(), "the line ends early");
  return end;
}

}  // namespace driftlock::io
