#include "src/checker/tests/instructions/operands.hpp"

#include <algorithm>
#include <random>

namespace driftlock::instructions {
namespace {

using Values = std::vector<Bits>;
/// The standard fixes this engine's sequence, but not those of its distributions.
using Random = std::mt19937_64;

Bits one_of(const Values& values, Random& random) { return values[random() % values.size()]; }

/// The float 2^exponent, or infinity if the type is too narrow for it.
Bits power_of_two(const Type& type, int exponent) {
  const int bias = static_cast<int>(low_bits(type.width - type.fraction - 2));
  return static_cast<Bits>(std::clamp(bias + exponent, 0, 2 * bias + 1)) << type.fraction;
}

/// A conversion's edges are many, so only forms with one operand get them.
void add_float_ties(const Type& type, Values& values) {
  // The limits of the integers and of the narrower floats, with both neighbours.
  for (const int exponent : {-150, -149, -127, -126, -25, -24, -15, -14, -1, 7,   8,
                             15,   16,   23,   24,   31,  32,  52,  63,  64, 127, 128}) {
    const Bits power = power_of_two(type, exponent);
    if (power != 0) values.insert(values.end(), {power - 1, power, power + 1});
  }
  // Halfway between whole numbers, and between neighbours in bf16, f16 and f32, the lower of which
  // is even, odd, or the last before a power of two.
  for (const unsigned kept : {0U, 1U, 6U, 7U, 10U, 14U, 15U, 23U}) {
    if (kept >= type.fraction) continue;
    const Bits half = Bits{1} << (type.fraction - kept - 1);
    for (const int exponent : {static_cast<int>(kept), -15, 15, -127, 127}) {
      for (const Bits lower : {Bits{0}, 2 * half, low_bits(type.fraction) + 1 - 2 * half}) {
        const Bits tie = power_of_two(type, exponent) + ((lower + half) & low_bits(type.fraction));
        values.insert(values.end(), {tie - 1, tie, (tie + 1) & (sign_bit(type) - 1)});
      }
    }
  }
}

Values float_edges(const Type& type, bool is_alone) {
  const Bits one = power_of_two(type, 0), smallest_normal = Bits{1} << type.fraction;
  const Bits half_ulp = power_of_two(type, -static_cast<int>(type.fraction) - 1);
  const Bits top = smallest_normal / 2;
  Values values{0,
                1,
                smallest_normal - 1,
                smallest_normal,
                half_ulp,
                power_of_two(type, -1),
                one - 1,
                one,
                one + 1,
                power_of_two(type, 1) + top,
                infinity(type) - 1,
                infinity(type),
                infinity(type) + 1,
                infinity(type) + top + 5};
  if (is_alone) add_float_ties(type, values);
  for (const Bits value : Values(values)) values.push_back(value | sign_bit(type));
  return values;
}

Values integer_edges(const Type& type, bool is_alone) {
  const Bits sign = sign_bit(type), middle = Bits{1} << (type.width / 2);
  Values values{0,          1,      2,        7,        0x80, 0xff,
                middle - 1, middle, 0x800000, sign - 1, sign, 0x5555555555555555};
  for (unsigned bit = 1; is_alone && bit < type.width; ++bit) {
    const Bits power = Bits{1} << bit;
    values.insert(values.end(), {power - 1, power, power + 1});
    // These are ties for bf16, f16, f32 and f64.
    for (const unsigned precision : {8U, 11U, 24U, 53U}) {
      const Bits half = power >> precision;
      if (half != 0)
        values.insert(values.end(), {power + half, power + half + 1, power + 3 * half});
    }
  }
  for (const Bits value : Values(values)) values.push_back(-value);
  for (Bits& value : values) value &= low_bits(type.width);
  std::sort(values.begin(), values.end());
  values.erase(std::unique(values.begin(), values.end()), values.end());
  return values;
}

Values edges_of(const Type& type, bool is_alone) {
  switch (type.kind) {
    case Kind::kNone: return {0};
    case Kind::kFlag: return {0, 1};
    case Kind::kCount:
      return {0, 1, 5, 15, 16, 17, 31, 32, 33, 63, 64, 65, 255, 256, 0x10001, 0xffffffff};
    case Kind::kLanes:
      return {0,       1, 0x80000000, 0xffffffff, 0xfffffffe, 0x55555555aaaaaaaa, Bits{1} << 63,
              ~Bits{0}};
    case Kind::kClamp: return {0, 5, 31, 0x1000, 0x101f, 0x1800, 0x1803, 0x181f, 0x1e1f, 0x1f1f};
    case Kind::kInteger: return integer_edges(type, is_alone);
    case Kind::kFloat: return float_edges(type, is_alone);
  }
  return {};
}

/// Uniform bits would seldom give floats that are near enough to cancel, or short enough to tie.
Bits random_float(const Type& type, Random& random) {
  Bits bits = random() & low_bits(type.width);
  if (random() % 4 == 0) return bits;
  bits = (bits & ~infinity(type)) | power_of_two(type, static_cast<int>(random() % 14) - 5);
  return random() % 2 == 0 ? bits : bits & ~low_bits(random() % type.fraction);
}

Bits random_element(const Type& type, Random& random) {
  switch (type.kind) {
    case Kind::kNone: return 0;
    case Kind::kFlag: return random() % 2;
    case Kind::kCount: return random() % 72;
    case Kind::kLanes: return random();
    case Kind::kClamp: return random() & 0x1f1f;
    case Kind::kFloat: return random_float(type, random);
    case Kind::kInteger: break;
  }
  const Bits bits = random() & low_bits(type.width);
  return random() % 2 == 0 ? bits : bits >> (random() % type.width);
}

}  // namespace

std::vector<Operands> cases_of(const Form& form) {
  std::seed_seq seed(form.name.begin(), form.name.end());
  Random random(seed);
  const auto& types = form.operands;
  std::array<Values, 4> edges;
  for (std::size_t i = 0; i < edges.size(); ++i)
    edges[i] = edges_of(types[i], types[1].kind == Kind::kNone);

  std::vector<Operands> cases;
  for (const Bits first : edges[0]) {
    for (const Bits second : edges[1]) {
      Operands each{{first, second, one_of(edges[2], random), one_of(edges[3], random)}};
      for (std::size_t i = 0; i < edges.size(); ++i)
        if (types[i].elements == 2) each.bits[i] |= one_of(edges[i], random) << 16;
      cases.push_back(each);
    }
  }
  // A case of threads that work together has a result for each, so there are fewer.
  for (int left = form.family.threads == 1 ? 256 : 32; left > 0; --left) {
    Operands& each = cases.emplace_back();
    for (std::size_t i = 0; i < types.size(); ++i) {
      each.bits[i] = random_element(types[i], random);
      if (types[i].elements == 2) each.bits[i] |= random_element(types[i], random) << 16;
    }
  }
  return cases;
}

}  // namespace driftlock::instructions
