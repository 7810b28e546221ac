#include "tensor/transform.hpp"

#include <algorithm>

namespace explain {
namespace {

int64_t divide_up(int64_t size, int64_t divisor) {
  return divisor > 0 ? add(size, divisor - 1) / divisor : 0;
}

}  // namespace

Transform Transform::from_setter(const Args& setter) {
  Transform how;
  how.format = static_cast<int32_t>(setter.integer(P::destFormat));
  how.unfolds = setter.integer(P::direction) != CUDNN_TRANSFORM_FOLD;
  const Dims before = setter.dims(P::padBeforeA);
  const Dims after = setter.dims(P::padAfterA);
  for (int axis = 0; axis < std::max(before.size(), after.size()); ++axis)
    how.padding.push_back(before[axis] + after[axis]);
  for (const int64_t fold : setter.dims(P::foldA)) how.folds.push_back(static_cast<int32_t>(fold));
  return how;
}

std::optional<Transform> Transform::of(const Call& call) {
  const auto setter = call.values(transform_param(call));
  return setter ? std::optional(from_setter(*setter)) : std::nullopt;
}

int64_t Transform::fold(int axis) const { return folds[axis - 2] == 0 ? 1 : folds[axis - 2]; }

bool Transform::pads() const {
  return std::any_of(padding.begin(), padding.end(), [](int64_t pad) { return pad != 0; });
}

bool Transform::folds_any() const {
  return std::any_of(folds.begin(), folds.end(), [](int64_t fold) { return fold != 0 && fold != 1; });
}

Dims Transform::result_of(const Dims& source) const {
  Dims result = source.with(0, source[0] + padding[0]);
  int64_t block = 1;
  for (int axis = 2; axis < source.size(); ++axis) {
    block = multiply(block, fold(axis));
    result = result.with(axis, unfolds ? add(multiply(source[axis], fold(axis)), padding[axis])
                                       : divide_up(source[axis] + padding[axis], fold(axis)));
  }
  return result.with(
      1, unfolds ? divide_up(source[1], block) + padding[1] : multiply(source[1] + padding[1], block));
}

P transform_param(const Call& call) { return call.first_of({P::transDesc, P::transformDesc}); }

std::pair<Operand, Operand> transform_operands(const Call& call) {
  return {{call.first_of({P::xDesc, P::srcDesc}), "the source"},
          {call.first_of({P::yDesc, P::destDesc}), "the destination"}};
}

}  // namespace explain
