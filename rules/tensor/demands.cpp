#include "tensor/demands.hpp"

#include <algorithm>

#include "tensor/transform.hpp"

namespace explain {
namespace {

Demands transform_demands(const Call& call, Types types) {
  const auto [source, result] = transform_operands(call);
  Demands demands{.action = "the transform", .operands = {source, result}, .types = std::move(types)};
  const auto how = Transform::of(call);
  if (how && how->reshapes()) {
    demands.action = "a transform that pads or folds";
  } else {
    demands.types.push_back(CUDNN_DATA_INT8x4);
  }
  (call.is(Fn::cudnnTransformTensor) ? demands.same_shape : demands.same_rank) = {demands.operands};
  demands.forbids_overlap = call.is(Fn::cudnnTransformTensorEx) && call.version().major >= 8;
  return demands;
}

}  // namespace

Demands arithmetic_demands(const Call& call) {
  const Types plain = {CUDNN_DATA_FLOAT, CUDNN_DATA_HALF, CUDNN_DATA_DOUBLE, CUDNN_DATA_INT8};
  const Types types = with_bfloat16(call, plain);
  const Operand output = {P::cDesc, "the output"};
  switch (call.function().id) {
    case Fn::cudnnReduceTensor: {
      const Operands both = {{P::aDesc, "the input"}, output};
      return {
          .action = "the reduction", .operands = both, .least_rank = 3, .types = plain, .same_rank = {both}};
    }
    case Fn::cudnnOpTensor: {
      const Operand a = {P::aDesc, "the first input"};
      const Operand b = {P::bDesc, "the second input"};
      return {.action = "the element-wise operation",
              .operands = {a, b, output},
              .least_rank = 4,
              .most_rank = 5,
              .types = types,
              .same_rank = {{a, b, output}},
              .same_type = {{a, b}}};
    }
    case Fn::cudnnAddTensor: {
      const Operands both = {{P::aDesc, "the addend"}, output};
      return {.action = "the addition",
              .operands = both,
              .least_rank = 4,
              .most_rank = 5,
              .types = types,
              .same_rank = {both},
              .same_type = {both}};
    }
    case Fn::cudnnSetTensor:
    case Fn::cudnnScaleTensor:
      return {.action = call.is(Fn::cudnnSetTensor) ? "filling" : "scaling",
              .operands = {{P::yDesc, "the tensor"}},
              .least_rank = 4,
              .most_rank = 5,
              .types = types};
    default:
      return transform_demands(call, types);
  }
}

P data_of(const Call& call, P descriptor) {
  const int index = call.function().index(descriptor);
  for (const Param& param : call.function().params()) {
    if (param.role == Role::data && param.related == index) return param.id;
  }
  return descriptor;
}

bool contains(const Types& types, int64_t type) {
  return std::find(types.begin(), types.end(), type) != types.end();
}

std::string type_names(const Types& types) {
  std::vector<std::string> names;
  for (const int32_t type : types) names.push_back(type_name(type));
  return listed(names, "or");
}

Types with_bfloat16(const Call& call, Types types) {
  if (call.version().at_least(8, 1)) types.push_back(CUDNN_DATA_BFLOAT16);
  return types;
}

bool got_bad_param(const Call& call) { return call.status().value_or(Status()).is_bad_param(); }
bool got_not_supported(const Call& call) { return call.status().value_or(Status()).is_not_supported(); }

}  // namespace explain
