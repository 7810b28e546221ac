// A transform descriptor: padding, then folding of spatial axes into channels, or the reverse.
#pragma once

#include "checks.hpp"

namespace explain {

struct Transform {
  int32_t format = 0;
  Dims padding;  // before and after together, for every axis
  Dims folds;    // for the spatial axes
  bool unfolds = false;

  static Transform from_setter(const Args& setter);
  static std::optional<Transform> of(const Call& call);

  int64_t fold(int axis) const;  // 1 where there is none
  bool pads() const;
  bool folds_any() const;
  bool reshapes() const { return pads() || folds_any(); }
  Dims result_of(const Dims& source) const;
};

P transform_param(const Call& call);
std::pair<Operand, Operand> transform_operands(const Call& call);  // the source and the result

}  // namespace explain
