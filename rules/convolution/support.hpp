// What each convolution algorithm needs, as measured on cuDNN 9. It explains a refusal and predicts none.
#pragma once

#include "convolution/types.hpp"

namespace explain::convolution {

// A need that a layer doesn't meet: "(the algorithm) needs {need}, but {fact}".
struct Obstacle {
  enum Kind : uint8_t { other, layout, size };

  std::string need;
  std::string fact;
  std::vector<P> params;
  std::string remedy = {};  // a way past it that keeps the algorithm
  Kind kind = other;
};

// The algorithm that runs the most layers, in every direction: IMPLICIT_PRECOMP_GEMM, or ALGO_1.
constexpr int most_general_algorithm = 1;

bool is_implemented(Direction direction, int64_t algorithm);
std::vector<Obstacle> obstacles(const Layer& layer, const Types& types, int64_t algorithm, const Gpu* gpu);

}  // namespace explain::convolution
