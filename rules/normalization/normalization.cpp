#include "normalization/normalization.hpp"

namespace explain::normalization {
namespace {

constexpr auto on_workspace_queries =
    on<Fn::cudnnGetBatchNormalizationForwardTrainingExWorkspaceSize,
       Fn::cudnnGetBatchNormalizationBackwardExWorkspaceSize,
       Fn::cudnnGetNormalizationForwardTrainingWorkspaceSize, Fn::cudnnGetNormalizationBackwardWorkspaceSize>;

Pass pass_of(const Call& call) {
  if (call.has(P::dyDesc)) return Pass::backward;
  return call.has(P::estimatedMean) ? Pass::inference : Pass::training;
}

Purpose purpose_of(const Function& function) {
  if (on_computations(function)) return Purpose::compute;
  return on_workspace_queries(function) ? Purpose::workspace_query : Purpose::reserve_query;
}

// The two enumerations of operations have the same values.
Fusion fusion_of(int64_t ops) {
  if (ops == CUDNN_BATCHNORM_OPS_BN_ACTIVATION) return Fusion::activation;
  return ops == CUDNN_BATCHNORM_OPS_BN_ADD_ACTIVATION ? Fusion::add_activation : Fusion::none;
}

std::vector<Operand> parameters_of(const Call& call) {
  if (!call.has(P::normMeanVarDesc)) {
    return {{call.first_of({P::bnScaleBiasMeanVarDesc, P::dBnScaleBiasDesc}), "the parameter tensor"}};
  }
  return {{call.first_of({P::normScaleBiasDesc, P::dNormScaleBiasDesc}), "the tensor of scale and bias"},
          {P::normMeanVarDesc, "the tensor of mean and variance"}};
}

}  // namespace

Layer::Layer(const Call& call)
    : pass(pass_of(call)),
      purpose(purpose_of(call.function())),
      ops(call.has(P::normOps) ? P::normOps : P::bnOps),
      persistence(call.has(P::algo) ? P::algo : P::mode),
      fusion(fusion_of(call.integer(ops))),
      has_known_mode(find_enumerator(call.param(P::mode)->enumeration, call.integer(P::mode)) != nullptr),
      is_per_activation(call.integer(P::mode) == CUDNN_BATCHNORM_PER_ACTIVATION),
      is_persistent(call.has(P::algo) ? call.integer(P::algo) == CUDNN_NORM_ALGO_PERSIST
                                      : call.integer(P::mode) == CUDNN_BATCHNORM_SPATIAL_PERSISTENT),
      parameters(parameters_of(call)),
      saved_mean(pass == Pass::backward ? P::savedMean : P::resultSaveMean),
      saved_variance(pass == Pass::backward ? P::savedInvVariance : P::resultSaveInvVariance) {}

std::vector<Operand> Layer::companions() const {
  std::vector<Operand> found{{P::yDesc, "the output"}};
  if (pass == Pass::backward)
    found = {{P::dyDesc, "the output's gradient"}, {P::dxDesc, "the input's gradient"}};
  const bool compares_residual =
      pass == Pass::backward || (pass == Pass::training && purpose == Purpose::compute);
  if (fusion == Fusion::add_activation && compares_residual) found.push_back(residual());
  return found;
}

Operand Layer::residual() const {
  if (pass == Pass::backward) return {P::dzDesc, "the residual's gradient"};
  return {P::zDesc, "the residual"};
}

const char* Layer::fusion_noun() const {
  return fusion == Fusion::add_activation ? "a fused residual add" : "a fused activation";
}

bool on_computations(const Function& function) {
  return on<Fn::cudnnBatchNormalizationForwardInference, Fn::cudnnBatchNormalizationForwardTraining,
            Fn::cudnnBatchNormalizationForwardTrainingEx, Fn::cudnnBatchNormalizationBackward,
            Fn::cudnnBatchNormalizationBackwardEx, Fn::cudnnNormalizationForwardInference,
            Fn::cudnnNormalizationForwardTraining, Fn::cudnnNormalizationBackward>(function);
}

bool on_layers(const Function& function) {
  return on_computations(function) || on_workspace_queries(function);
}

bool on_all_calls(const Function& function) {
  return on_layers(function) || on<Fn::cudnnGetBatchNormalizationTrainingExReserveSpaceSize,
                                   Fn::cudnnGetNormalizationTrainingReserveSpaceSize>(function);
}

Dims parameter_dims(const Dims& input_dims, bool is_per_activation) {
  Dims dims;
  for (int axis = 0; axis < input_dims.size(); ++axis) {
    dims.push_back(axis == 1 || (axis > 1 && is_per_activation) ? input_dims[axis] : 1);
  }
  return dims;
}

int32_t parameter_type(int32_t input_type) {
  return input_type == CUDNN_DATA_DOUBLE ? CUDNN_DATA_DOUBLE : CUDNN_DATA_FLOAT;
}

bool is_floating(int32_t type) {
  return type == CUDNN_DATA_FLOAT || type == CUDNN_DATA_DOUBLE || type == CUDNN_DATA_HALF ||
         type == CUDNN_DATA_BFLOAT16;
}

}  // namespace explain::normalization
