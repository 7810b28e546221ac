// The setters of convolution descriptors.
#include "model/rule.hpp"

namespace explain {
namespace {

void stride(Check& call) {
  const Convolution conv = Convolution::from_setter(call);
  for (int axis = 0; axis < conv.stride.size(); ++axis) {
    if (conv.stride[axis] > 0) continue;
    const bool is_array = call.has(P::filterStrideA);
    const P param = is_array ? P::filterStrideA : axis == 0 ? P::u : P::v;
    const std::string label = is_array ? text("filterStrideA[{}]", axis) : std::string(name_of(param));
    call.reject("the {} stride (`{}`) is {}, but a stride must be at least 1",
                axis_name(axis + 2, conv.stride.size() + 2), label, conv.stride[axis])
        .blame(param)
        .mark(param, axis)
        .help(
            "a stride is the step from one filter position to the next, and no value means \"the whole "
            "axis\". For "
            "one output along the axis, make the filter as large as the input there, and use stride 1.");
  }
}

constexpr auto on_setters = on<Fn::cudnnSetConvolution2dDescriptor, Fn::cudnnSetConvolutionNdDescriptor>;

constexpr Rule rules[] = {
    {"conv-stride", "A convolution stride is 0 or negative.", on_setters, stride},
};

}  // namespace

Rules convolution_descriptor_rules() { return rules; }

}  // namespace explain
