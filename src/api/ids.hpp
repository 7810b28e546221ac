// Names for cuDNN's functions, parameters, enumerations and constants. No NVIDIA header is needed.
#pragma once

#include <cstddef>
#include <cstdint>

namespace explain {

enum class Fn : uint16_t {
#define CUDNN_FUNCTION(name, ...) name,
#include "api/generated/functions.inc"
#undef CUDNN_FUNCTION
  count_
};
constexpr size_t function_count = static_cast<size_t>(Fn::count_);

// Parameters, by their names in cuDNN's headers.
enum class P : uint16_t {
#define CUDNN_PARAM(name) name,
#include "api/generated/param_names.inc"
#undef CUDNN_PARAM
  count_
};

enum class Enum : uint8_t {
#include "api/generated/enum_names.inc"
  none
};

// Statuses have the numbers of cuDNN 9: see `Status`.
enum : int32_t {
#include "api/generated/constants.inc"
};

}  // namespace explain
