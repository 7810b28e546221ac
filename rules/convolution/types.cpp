#include "convolution/types.hpp"

namespace explain::convolution {

std::vector<std::string> precision::names(Set set) {
  constexpr std::pair<Set, const char*> all[] = {{fp32, "float"},
                                                 {fp64, "double"},
                                                 {half, "half computed in float"},
                                                 {true_half, "half computed in half"},
                                                 {bfloat16, "bfloat16"},
                                                 {int8, "int8"},
                                                 {int8x4, "int8x4"},
                                                 {int8x32, "int8x32"}};
  std::vector<std::string> found;
  for (const auto& [bit, name] : all) {
    if ((set & bit) != 0) found.emplace_back(name);
  }
  return found;
}

std::vector<Types> supported_types(Direction direction) {
  std::vector<Types> all;
  const auto uniform = [&all](int32_t data, int32_t compute, precision::Set precision) {
    all.push_back({data, data, data, compute, precision});
  };
  const auto quantized = [&all](int32_t signed_type, int32_t unsigned_type, precision::Set precision) {
    for (const int32_t x : {signed_type, unsigned_type}) {
      for (const int32_t y : {signed_type, int32_t{CUDNN_DATA_FLOAT}, int32_t{CUDNN_DATA_INT32}}) {
        all.push_back({x, signed_type, y, CUDNN_DATA_INT32, precision});
      }
    }
  };
  uniform(CUDNN_DATA_FLOAT, CUDNN_DATA_FLOAT, precision::fp32);
  uniform(CUDNN_DATA_DOUBLE, CUDNN_DATA_DOUBLE, precision::fp64);
  uniform(CUDNN_DATA_HALF, CUDNN_DATA_FLOAT, precision::half);
  uniform(CUDNN_DATA_HALF, CUDNN_DATA_HALF, precision::true_half);
  uniform(CUDNN_DATA_BFLOAT16, CUDNN_DATA_FLOAT, precision::bfloat16);
  if (direction != Direction::forward) return all;
  quantized(CUDNN_DATA_INT8, CUDNN_DATA_UINT8, precision::int8);
  quantized(CUDNN_DATA_INT8x4, CUDNN_DATA_UINT8x4, precision::int8x4);
  uniform(CUDNN_DATA_INT8x32, CUDNN_DATA_INT32, precision::int8x32);
  return all;
}

std::optional<Types> Types::of(const Layer& layer) {
  if (!layer.x || !layer.w || !layer.y || !layer.conv) return std::nullopt;
  const Types given{layer.x->type, layer.w->type, layer.y->type, layer.conv->compute_type};
  for (const Types& types : supported_types(layer.direction)) {
    if (types.has_same_data(given) && types.compute == given.compute) return types;
  }
  return given;
}

}  // namespace explain::convolution
