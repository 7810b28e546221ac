// The setters of tensor descriptors.
#include <algorithm>

#include "model/rule.hpp"

namespace explain {
namespace {

constexpr int64_t most_elements = (int64_t{1} << 31) - 1;

// The argument that holds one axis: `h`, or `dimA[2]`.
struct AxisArgument {
  P param;
  std::string label;
};

AxisArgument size_argument(const Check& call, int axis) {
  if (call.has(P::dimA)) return {P::dimA, text("dimA[{}]", axis)};
  const P param = std::array{P::n, P::c, P::h, P::w}[axis];
  return {param, std::string(name_of(param))};
}

void empty_dimension(Check& call) {
  const Tensor tensor = Tensor::from_setter(call);
  for (int axis = 0; axis < tensor.rank(); ++axis) {
    const int64_t size = tensor.dims[axis];
    if (size > 0) continue;
    const auto [param, label] = size_argument(call, axis);
    Finding& finding = call.reject("the {} (`{}`) is {} in a tensor of shape {}",
                                   axis_name(axis, tensor.rank()), label, size, tensor.dims.text())
                           .blame(param)
                           .mark(param, axis);
    if (size < 0) {
      finding.help(
          "cuDNN infers no sizes, so pass the real one; if it is computed, check for an integer overflow.");
    } else if (axis == 0) {
      finding.help(
          "the input is empty: check the slice or the last batch that produced it, and skip the call when "
          "nothing is left.");
    } else {
      finding.help("the tensor is empty: check the layer, crop or slice that shrank this axis to nothing.");
    }
  }
}

void too_large(Check& call) {
  const Tensor tensor = Tensor::from_setter(call);
  if (tensor.strides.size() != tensor.rank()) return;
  const int64_t span = extent_of(tensor.dims, tensor.strides).high;
  if (span <= most_elements) return;
  Finding& finding = call.reject("a tensor of shape {} spans {} elements, but cuDNN's limit is {} (2^31 - 1)",
                                 tensor.dims.text(), grouped(span), grouped(most_elements));
  finding.blame(P::dimA, P::strideA, P::n, P::c, P::h, P::w);
  const int64_t one_sample = extent_of(tensor.dims.with(0, 1), tensor.strides).high;
  if (one_sample <= most_elements) {
    const int64_t batch = (most_elements - one_sample) / tensor.strides[0] + 1;
    finding.help("split the batch of {}: at most {} fit in one call.", grouped(tensor.dims[0]),
                 grouped(batch));
  } else {
    finding.help("one sample alone spans {} elements: split it into tiles, or into groups of channels.",
                 grouped(one_sample));
  }
}

constexpr auto on_setters = on<Fn::cudnnSetTensor4dDescriptor, Fn::cudnnSetTensor4dDescriptorEx,
                               Fn::cudnnSetTensorNdDescriptor, Fn::cudnnSetTensorNdDescriptorEx>;

constexpr Rule rules[] = {
    {"tensor-empty-dimension", "A dimension of a tensor is 0 or negative.", on_setters, empty_dimension},
    {"tensor-too-large", "A tensor spans 2^31 elements or more.", on_setters, too_large},
};

}  // namespace

Rules tensor_descriptor_rules() { return rules; }

}  // namespace explain
