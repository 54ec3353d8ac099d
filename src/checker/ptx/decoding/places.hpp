#pragma once

#include "src/checker/ptx/decoding/code.hpp"

namespace driftlock::ptx {

/// Numbers the call stacks of a kernel's instructions, from the `.loc` lines that `-lineinfo` adds.
class Places {
 public:
  static constexpr U32 kNoCaller = UINT32_MAX;

  /// `caller` is the number of the call by which `function` was reached.
  U32 number_of(const Function& function, U32 location, U32 caller);
  /// Fills in the places that a finding or a count can name, and leaves the others empty.
  void describe(Code& code);

 private:
  struct Key {
    const Function* function;
    U32 location, caller;

    auto operator<=>(const Key&) const = default;
  };
  struct File {
    std::string path;
    bool is_library, is_algorithm;
  };

  Place place_of(U32 number);
  const File& file(std::string_view written);
  const std::string& name_of(std::string_view symbol);

  std::vector<Key> keys_;
  std::map<Key, U32> numbers_;
  std::map<std::string_view, File> files_;
  std::unordered_map<std::string_view, std::string> names_;
};

}  // namespace driftlock::ptx
