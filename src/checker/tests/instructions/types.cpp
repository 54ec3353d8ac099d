#include "src/checker/tests/instructions/types.hpp"

#include <stdexcept>
#include <string>

namespace driftlock::instructions {

Type type_named(std::string_view name) {
  static constexpr Type kTypes[]{{"none"},
                                 {"flag", Kind::kFlag, 32},
                                 {"count", Kind::kCount, 32},
                                 {"lanes", Kind::kLanes, 64},
                                 {"clamp", Kind::kClamp, 32},
                                 {"u8", Kind::kInteger, 8},
                                 {"s8", Kind::kInteger, 8},
                                 {"b16", Kind::kInteger, 16},
                                 {"u16", Kind::kInteger, 16},
                                 {"s16", Kind::kInteger, 16},
                                 {"b32", Kind::kInteger, 32},
                                 {"u32", Kind::kInteger, 32},
                                 {"s32", Kind::kInteger, 32},
                                 {"b64", Kind::kInteger, 64},
                                 {"u64", Kind::kInteger, 64},
                                 {"s64", Kind::kInteger, 64},
                                 {"f16", Kind::kFloat, 16, 10},
                                 {"f16x2", Kind::kFloat, 16, 10, 2},
                                 {"bf16", Kind::kFloat, 16, 7},
                                 {"bf16x2", Kind::kFloat, 16, 7, 2},
                                 {"f32", Kind::kFloat, 32, 23},
                                 {"f64", Kind::kFloat, 64, 52}};
  for (const Type& type : kTypes)
    if (type.name == name) return type;
  throw std::logic_error("there is no type " + std::string(name));
}

}  // namespace driftlock::instructions
