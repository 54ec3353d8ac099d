#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace driftlock::io {

/// An event's links, and its values as text for the library. Vertices and particles are numbered
/// from 1, in the order of that text.
struct PlainEvent {
  struct Particle {
    std::size_t line;
    int id;                  ///< In the file, where version 2 calls it the barcode.
    int start = 0, end = 0;  ///< Its vertices, or 0 where it has none.
  };

  /// Small events of version 3 without links, as the library's time grows with the square of an
  /// event's size. Each has the position and the units of the whole.
  std::string text;
  std::size_t pieces = 0;
  std::vector<Particle> particles;
  /// By vertex: the first particle that enters it, or 0.
  std::vector<int> first_parent;
};

/// The HepMC library trusts its input: it takes any word for 0, believes every count, and follows
/// references that lead nowhere. Its version 3.1 also loses those that point ahead. So an event's
/// lines pass here first. Faults throw InputError.
class HepMcCheck {
 public:
  explicit HepMcCheck(int version) : version_(version) {}

  /// An E, U, V or P line, and its number in the file. The first is the E line.
  void add(std::string_view line, std::size_t number);
  [[nodiscard]] PlainEvent finish() &&;

 private:
  struct Particle {
    std::size_t line;
    int id;
    /// In the file's numbers: a vertex if negative, a particle if positive, and 0 for none.
    int origin, end;
    std::string values;
  };
  struct Vertex {
    std::string position;
    std::vector<int> incoming;
  };

  void add_to_version_2(std::size_t line);
  void add_to_version_3(std::size_t line);
  void add_vertex(Vertex vertex);
  /// The place in `vertices_`, from 1, of the vertex that has this number in the file.
  [[nodiscard]] int vertex_numbered(int number) const;
  void find_ends(PlainEvent& event);
  void write_pieces(PlainEvent& event) const;
  /// The words from `first` up to `end`, each behind a space.
  [[nodiscard]] std::string joined(std::size_t first, std::size_t end) const;
  [[nodiscard]] int integer(std::size_t word) const;
  /// Returns the word behind a list whose length stands at `word`.
  [[nodiscard]] std::size_t after_list(std::size_t word, std::size_t words_each = 1) const;

  int version_;
  std::vector<std::string_view> words_;
  long long vertices_due_ = 0, particles_due_ = 0;
  int vertex_ = 0;
  std::string position_, units_;
  std::vector<Particle> particles_;
  std::vector<Vertex> vertices_;
  std::map<int, int> place_of_vertex_;
};

}  // namespace driftlock::io
