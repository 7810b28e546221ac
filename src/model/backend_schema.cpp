#include "model/backend_schema.hpp"

#include <cstring>

namespace explain {
namespace {

constexpr std::string_view attribute_prefix = "CUDNN_ATTR_";

constexpr BackendType types[] = {
    {CUDNN_BACKEND_POINTWISE_DESCRIPTOR, "POINTWISE_", "pointwise descriptor"},
    {CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR, "CONVOLUTION_", "convolution descriptor"},
    {CUDNN_BACKEND_ENGINE_DESCRIPTOR, "ENGINE_", "engine"},
    {CUDNN_BACKEND_ENGINECFG_DESCRIPTOR, "ENGINECFG_", "engine configuration"},
    {CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR, "ENGINEHEUR_", "heuristics query"},
    {CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR, "EXECUTION_PLAN_", "execution plan"},
    {CUDNN_BACKEND_INTERMEDIATE_INFO_DESCRIPTOR, "INTERMEDIATE_INFO_", "intermediate-info descriptor"},
    {CUDNN_BACKEND_KNOB_CHOICE_DESCRIPTOR, "KNOB_CHOICE_", "knob choice"},
    {CUDNN_BACKEND_KNOB_INFO_DESCRIPTOR, "KNOB_INFO_", "knob-info descriptor"},
    {CUDNN_BACKEND_LAYOUT_INFO_DESCRIPTOR, "LAYOUT_INFO_", "layout-info descriptor"},
    {CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR, "OPERATION_CONVOLUTION_FORWARD_", "convolution"},
    {CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_FILTER_DESCRIPTOR, "OPERATION_CONVOLUTION_BWD_FILTER_",
     "backward-filter convolution"},
    {CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR, "OPERATION_CONVOLUTION_BWD_DATA_",
     "backward-data convolution"},
    {CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR, "OPERATION_POINTWISE_", "pointwise operation"},
    {CUDNN_BACKEND_OPERATION_GEN_STATS_DESCRIPTOR, "OPERATION_GENSTATS_", "statistics operation"},
    {CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR, "OPERATIONGRAPH_", "operation graph"},
    {CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR, "VARIANT_PACK_", "variant pack"},
    {CUDNN_BACKEND_TENSOR_DESCRIPTOR, "TENSOR_", "tensor"},
    {CUDNN_BACKEND_MATMUL_DESCRIPTOR, "MATMUL_", "matmul descriptor"},
    {CUDNN_BACKEND_OPERATION_MATMUL_DESCRIPTOR, "OPERATION_MATMUL_", "matrix product"},
    {CUDNN_BACKEND_OPERATION_BN_FINALIZE_STATISTICS_DESCRIPTOR, "OPERATION_BN_FINALIZE_",
     "batch-norm finalization"},
    {CUDNN_BACKEND_REDUCTION_DESCRIPTOR, "REDUCTION_", "reduction descriptor"},
    {CUDNN_BACKEND_OPERATION_REDUCTION_DESCRIPTOR, "OPERATION_REDUCTION_", "reduction"},
    {CUDNN_BACKEND_OPERATION_BN_BWD_WEIGHTS_DESCRIPTOR, "OPERATION_BN_BWD_WEIGHTS_",
     "batch-norm weight gradient"},
    {CUDNN_BACKEND_RESAMPLE_DESCRIPTOR, "RESAMPLE_", "resample descriptor"},
    {CUDNN_BACKEND_OPERATION_RESAMPLE_FWD_DESCRIPTOR, "OPERATION_RESAMPLE_FWD_", "resampling"},
    {CUDNN_BACKEND_OPERATION_RESAMPLE_BWD_DESCRIPTOR, "OPERATION_RESAMPLE_BWD_", "backward resampling"},
    {CUDNN_BACKEND_OPERATION_CONCAT_DESCRIPTOR, "OPERATION_CONCAT_", "concatenation"},
    {CUDNN_BACKEND_OPERATION_SIGNAL_DESCRIPTOR, "OPERATION_SIGNAL_", "signal operation"},
    {CUDNN_BACKEND_OPERATION_NORM_FORWARD_DESCRIPTOR, "OPERATION_NORM_FWD_", "normalization"},
    {CUDNN_BACKEND_OPERATION_NORM_BACKWARD_DESCRIPTOR, "OPERATION_NORM_BWD_", "backward normalization"},
    {CUDNN_BACKEND_OPERATION_RESHAPE_DESCRIPTOR, "OPERATION_RESHAPE_", "reshape"},
    {CUDNN_BACKEND_RNG_DESCRIPTOR, "RNG_", "random-number descriptor"},
    {CUDNN_BACKEND_OPERATION_RNG_DESCRIPTOR, "OPERATION_RNG_", "random-number operation"},
    {CUDNN_BACKEND_KERNEL_CACHE_DESCRIPTOR, "KERNEL_CACHE_", "kernel cache"},
    {CUDNN_BACKEND_OPERATION_PAGED_CACHE_LOAD_DESCRIPTOR, "OPERATION_PAGED_CACHE_LOAD_", "paged cache load"},
    {CUDNN_BACKEND_OPERATION_BLOCK_SCALE_QUANTIZE_DESCRIPTOR, "OPERATION_BLOCK_SCALE_QUANTIZE_",
     "block quantization"},
    {CUDNN_BACKEND_OPERATION_BLOCK_SCALE_DEQUANTIZE_DESCRIPTOR, "OPERATION_BLOCK_SCALE_DEQUANTIZE_",
     "block dequantization"},
    {CUDNN_BACKEND_DEVICEPROP_DESCRIPTOR, "DEVICEPROP_", "device-properties descriptor"},
    {CUDNN_BACKEND_OPERATION_EXPAND_BAND_MATRIX_DESCRIPTOR, "OPERATION_EXPAND_BAND_MATRIX_",
     "band expansion"},
    {CUDNN_BACKEND_OPERATION_CONTRACT_BAND_MATRIX_DESCRIPTOR, "OPERATION_CONTRACT_BAND_MATRIX_",
     "band contraction"},
    {CUDNN_BACKEND_OPERATION_SDPA_FWD_DESCRIPTOR, "OPERATION_SDPA_FWD_", "attention"},
    {CUDNN_BACKEND_OPERATION_MOE_GROUPED_MATMUL_DESCRIPTOR, "OPERATION_MOE_GROUPED_MATMUL_",
     "mixture of experts"},
    {CUDNN_BACKEND_OPERATION_SDPA_BWD_DESCRIPTOR, "OPERATION_SDPA_BWD_", "backward attention"},
    {CUDNN_BACKEND_OPERATION_DIAGONAL_BAND_MASK_DESCRIPTOR, "OPERATION_DIAGONAL_BAND_MASK_", "band mask"},
    {CUDNN_BACKEND_OPERATION_SOFTMAX_DESCRIPTOR, "OPERATION_SOFTMAX_", "softmax"},
    {CUDNN_BACKEND_OPERATION_TRANSPOSE_DESCRIPTOR, "OPERATION_TRANSPOSE_", "transposition"},
    {CUDNN_BACKEND_OPERATION_SLICE_DESCRIPTOR, "OPERATION_SLICE_", "slice"},
    {CUDNN_BACKEND_OPERATION_MOE_GROUPED_MATMUL_BWD_DESCRIPTOR, "OPERATION_MOE_GROUPED_MATMUL_BWD_",
     "backward mixture of experts"},
    {CUDNN_BACKEND_OPERATION_ROPE_FWD_DESCRIPTOR, "OPERATION_ROPE_FWD_", "rotary embedding"},
    {CUDNN_BACKEND_OPERATION_ROPE_BWD_DESCRIPTOR, "OPERATION_ROPE_BWD_", "backward rotary embedding"},
};

constexpr std::pair<int32_t, Enum> element_enumerations[] = {
    {CUDNN_TYPE_DATA_TYPE, Enum::DataType},
    {CUDNN_TYPE_CONVOLUTION_MODE, Enum::ConvolutionMode},
    {CUDNN_TYPE_HEUR_MODE, Enum::BackendHeurMode},
    {CUDNN_TYPE_KNOB_TYPE, Enum::BackendKnobType},
    {CUDNN_TYPE_NAN_PROPOGATION, Enum::NanPropagation},
    {CUDNN_TYPE_POINTWISE_MODE, Enum::PointwiseMode},
    {CUDNN_TYPE_GENSTATS_MODE, Enum::GenStatsMode},
    {CUDNN_TYPE_BN_FINALIZE_STATS_MODE, Enum::BnFinalizeStatsMode},
    {CUDNN_TYPE_REDUCTION_OPERATOR_TYPE, Enum::ReduceTensorOp},
    {CUDNN_TYPE_TENSOR_REORDERING_MODE, Enum::BackendTensorReordering},
    {CUDNN_TYPE_RESAMPLE_MODE, Enum::ResampleMode},
    {CUDNN_TYPE_PADDING_MODE, Enum::PaddingMode},
    {CUDNN_TYPE_SIGNAL_MODE, Enum::SignalMode},
    {CUDNN_TYPE_NORM_MODE, Enum::BackendNormMode},
    {CUDNN_TYPE_NORM_FWD_PHASE, Enum::BackendNormFwdPhase},
    {CUDNN_TYPE_RNG_DISTRIBUTION, Enum::RngDistribution},
    {CUDNN_TYPE_MOE_GROUPED_MATMUL_MODE, Enum::MoeGroupedMatmulMode},
    {CUDNN_TYPE_RESHAPE_MODE, Enum::BackendReshapeMode},
    {CUDNN_TYPE_OPERATIONGRAPH_MODE, Enum::BackendOperationGraphMode},
};

}  // namespace

const BackendType* find_backend_type(int64_t type) {
  for (const BackendType& known : types) {
    if (known.id == type) return &known;
  }
  return nullptr;
}

const BackendType* owner_of(int64_t attribute) {
  // The one attribute that is not named after its type.
  if (attribute == CUDNN_ATTR_OPERATION_CONTRACT_BAND_MAX_TOKEN_VALUE) {
    return find_backend_type(CUDNN_BACKEND_OPERATION_CONTRACT_BAND_MATRIX_DESCRIPTOR);
  }
  const Enumerator* found = find_enumerator(Enum::BackendAttributeName, attribute);
  if (found == nullptr) return nullptr;
  const std::string_view name = std::string_view(found->name).substr(attribute_prefix.size());
  const BackendType* owner = nullptr;
  for (const BackendType& type : types) {
    const bool is_closer = owner == nullptr || std::strlen(type.prefix) > std::strlen(owner->prefix);
    if (is_closer && name.starts_with(type.prefix)) owner = &type;
  }
  return owner;
}

bool is_operation(int32_t type) {
  const BackendType* known = find_backend_type(type);
  return known != nullptr && std::string_view(known->prefix).starts_with("OPERATION_");
}

std::string backend_noun(int64_t type) {
  const BackendType* known = find_backend_type(type);
  return known != nullptr ? known->noun : "backend descriptor";
}

bool BackendAttribute::takes_child(int32_t type) const {
  if (child_type != any_operation) return type == child_type;
  return is_operation(type) || find_backend_type(type) == nullptr;  // a newer release's may be one
}

const BackendAttribute* find_backend_attribute(int64_t attribute) {
  for (const BackendAttribute& known : backend_attributes()) {
    if (known.id == attribute) return &known;
  }
  return nullptr;
}

std::string attribute_name(int64_t attribute) {
  return enumerator_name(Enum::BackendAttributeName, attribute);
}

std::string short_attribute_name(int64_t attribute) {
  const std::string name = attribute_name(attribute);
  const BackendType* owner = owner_of(attribute);
  const std::string prefix = std::string(attribute_prefix) + (owner != nullptr ? owner->prefix : "");
  return name.starts_with(prefix) ? name.substr(prefix.size()) : name;
}

Enum enumeration_of_elements(int64_t attribute_type) {
  for (const auto& [type, enumeration] : element_enumerations) {
    if (type == attribute_type) return enumeration;
  }
  return Enum::none;
}

}  // namespace explain
