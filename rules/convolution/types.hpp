// The combinations of data types that convolutions support.
#pragma once

#include "convolution/layer.hpp"

namespace explain::convolution {

// Combinations that the same kernels serve. Each is one bit, so that they make sets.
namespace precision {
using Set = unsigned;
constexpr Set fp32 = 1U, fp64 = 2U, half = 4U, true_half = 8U, bfloat16 = 16U;
constexpr Set int8 = 32U, int8x4 = 64U, int8x32 = 128U;
constexpr Set real = fp32 | fp64 | half | true_half | bfloat16;

std::vector<std::string> names(Set set);  // "float", "half computed in half"
}  // namespace precision

struct Types {
  int32_t x, w, y, compute;
  precision::Set precision = 0;

  static std::optional<Types> of(const Layer& layer);  // its precision is 0 where cuDNN lacks the combination

  bool has_same_data(const Types& other) const { return x == other.x && w == other.w && y == other.y; }
};

std::vector<Types> supported_types(Direction direction);

}  // namespace explain::convolution
