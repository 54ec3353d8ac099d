#include "src/io/particles/hepmc_check.hpp"

#include <driftlock/base/errors.hpp>
#include "src/base/text.hpp"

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

void HepMcCheck::add(std::string_view line, std::size_t number) {
  words_ = split(line, ' ');
  std::erase(words_, "");
  if (words_[0] == "U") {
    require(words_.size() == 3 && (words_[1] == "GEV" || words_[1] == "MEV") &&
                (words_[2] == "MM" || words_[2] == "CM"),
            "the units must be GEV or MEV, and MM or CM");
    units_ = "U" + joined(1, 3) + "\n";
    return;
  }
  for (std::size_t i = 1; i < words_.size(); ++i) {
    const std::optional<double> value = parse_number<double>(words_[i]);
    const bool is_syntax =
        version_ == 3 && words_[0] != "P" && (words_[i] == "@" || words_[i][0] == '[');
    if (!is_syntax && !(value && std::isfinite(*value)))
      throw InputError(quoted_excerpt(words_[i]) + " is not a finite number");
  }
  version_ == 2 ? add_to_version_2(number) : add_to_version_3(number);
}

void HepMcCheck::add_to_version_2(std::size_t line) {
  if (words_[0] == "E") {
    vertices_due_ = integer(8);
    require(after_list(after_list(11)) == words_.size(), "the line is longer than its counts say");
  } else if (words_[0] == "V") {
    require(particles_due_ == 0, "the vertex before this one lacks particles");
    require(integer(7) >= 0 && integer(8) >= 0, "a count is negative");
    require(after_list(9) == words_.size(), "the line is longer than its counts say");
    add_vertex({" @" + joined(3, 7)});
    particles_due_ = static_cast<long long>(integer(7)) + integer(8);
    vertex_ = integer(1);
  } else {
    require(particles_due_-- > 0, "no vertex counts this particle");
    for (const std::size_t word : {2, 8}) std::ignore = integer(word);
    require(after_list(12, 2) == words_.size(), "the line is longer than its counts say");
    // A particle that ends at the vertex under which it is listed comes from none.
    particles_.push_back(
        {line, integer(1), integer(11) == vertex_ ? 0 : vertex_, integer(11), joined(2, 9)});
  }
}

void HepMcCheck::add_to_version_3(std::size_t line) {
  const auto position = [this] {
    require(words_.size() == 4 || (words_.size() == 9 && words_[4] == "@"),
            "a position is @ and four numbers");
    return joined(4, words_.size());
  };
  if (words_[0] == "E") {
    vertices_due_ = integer(2);
    particles_due_ = integer(3);
    position_ = position();
  } else if (words_[0] == "V") {
    require(integer(1) >= -vertices_due_, "a vertex's number is beyond the event's count");
    require(words_.size() > 3 && words_[3].starts_with('[') && words_[3].ends_with(']'),
            "a vertex lists its incoming particles in brackets");
    Vertex vertex{position()};
    for (const std::string_view word : split(words_[3].substr(1, words_[3].size() - 2), ',')) {
      if (!word.empty() && integer_of(word) != 0) vertex.incoming.push_back(integer_of(word));
    }
    add_vertex(std::move(vertex));
  } else {
    require(words_.size() == 10, "a particle has nine numbers");
    require(integer(1) == std::ssize(particles_) + 1,
            "particles are numbered from 1, without gaps");
    for (const std::size_t word : {3, 9}) std::ignore = integer(word);
    --particles_due_;
    particles_.push_back({line, integer(1), integer(2), 0, joined(3, 10)});
  }
}

void HepMcCheck::add_vertex(Vertex vertex) {
  vertices_.push_back(std::move(vertex));
  require(integer(1) < 0 && place_of_vertex_.emplace(integer(1), vertices_.size()).second,
          "a vertex needs a negative number of its own");
}

int HepMcCheck::vertex_numbered(int number) const {
  const auto found = place_of_vertex_.find(number);
  if (found == place_of_vertex_.end())
    throw InputError(fmt::format("the event has no vertex {}", number));
  return found->second;
}

void HepMcCheck::find_ends(PlainEvent& event) {
  for (const Particle& each : particles_) {
    event.particles.push_back(
        {each.line, each.id, 0, each.end == 0 ? 0 : vertex_numbered(each.end)});
    if (const int end = event.particles.back().end; end != 0)
      vertices_[end - 1].incoming.push_back(static_cast<int>(event.particles.size()));
  }
  for (std::size_t i = 0; i < vertices_.size(); ++i) {
    for (const int parent : vertices_[i].incoming) {
      require(parent > 0 && parent <= std::ssize(particles_),
              "the event has a vertex that lists an unknown particle");
      event.particles[parent - 1].end = static_cast<int>(i + 1);
    }
  }
  // A parent that no vertex lists has one that is not written.
  for (const Particle& each : particles_) {
    if (each.origin > std::ssize(particles_))
      throw InputError(fmt::format("the event has no particle {}", each.origin));
    if (each.origin <= 0 || event.particles[each.origin - 1].end != 0) continue;
    vertices_.push_back({"", {each.origin}});
    event.particles[each.origin - 1].end = static_cast<int>(vertices_.size());
  }
}

void HepMcCheck::write_pieces(PlainEvent& event) const {
  constexpr std::size_t kPiece = 256;
  const auto text = std::back_inserter(event.text);
  do {
    const std::size_t first = kPiece * event.pieces++;
    const auto share_of = [&](std::size_t all) {
      return std::min(all - std::min(all, first), kPiece);
    };
    const std::size_t vertices = share_of(vertices_.size());
    const std::size_t particles = share_of(particles_.size());
    fmt::format_to(text, "E 0 {} {}{}\n{}", vertices, particles, position_, units_);
    for (std::size_t i = 0; i < vertices; ++i)
      fmt::format_to(text, "V -{} 0 [0]{}\n", i + 1, vertices_[first + i].position);
    for (std::size_t i = 0; i < particles; ++i)
      fmt::format_to(text, "P {} 0{}\n", i + 1, particles_[first + i].values);
  } while (kPiece * event.pieces < std::max(vertices_.size(), particles_.size()));
}

PlainEvent HepMcCheck::finish() && {
  require(particles_due_ == 0, "the event does not have the particles that it counts");
  PlainEvent event{.first_parent = {0}};
  find_ends(event);
  for (const Vertex& vertex : vertices_)
    event.first_parent.push_back(vertex.incoming.empty() ? 0 : vertex.incoming[0]);
  for (std::size_t i = 0; i < particles_.size(); ++i) {
    const int origin = particles_[i].origin;
    if (origin < 0) event.particles[i].start = vertex_numbered(origin);
    if (origin > 0) event.particles[i].start = event.particles[origin - 1].end;
  }
  require(std::ssize(vertices_) == vertices_due_,
          "the event does not have the vertices that it counts");
  write_pieces(event);
  return event;
}

std::string HepMcCheck::joined(std::size_t first, std::size_t end) const {
  std::string text;
  for (std::size_t i = first; i < end; ++i) text.append(" ").append(words_[i]);
  return text;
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
