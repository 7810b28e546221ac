// What a call asks of its tensors, as data. The rules in operand_rules.cpp hold a call to it.
#pragma once

#include "checks.hpp"

namespace explain {

using Operands = std::vector<Operand>;
using Types = std::vector<int32_t>;

struct Demands {
  const char* action = "this call";  // "pooling": the subject of "doesn't support"
  Operands operands{};               // those that cuDNN looks at

  int least_rank = 2;
  int most_rank = 8;
  const char* rank_note = nullptr;
  Types types{};

  // Groups of tensors that must agree. The same shape implies the same rank.
  std::vector<Operands> same_rank{};
  std::vector<Operands> same_shape{};
  std::vector<Operands> same_type{};
  std::vector<Operands> same_strides{};
  Operands same_strides_in_place{};  // two tensors, where their data pointers are equal

  std::optional<int64_t> least_stride{};
  bool forbids_overlap = false;
  // Where cuDNN has to fold the axes into 4, these tensors must be gapless from that axis inwards.
  Operands packed{};
  int packed_from_axis = 0;
  int most_rank_unpacked = 4;
};

Demands arithmetic_demands(const Call& call);
Demands layer_demands(const Call& call);

constexpr auto on_transforms =
    on<Fn::cudnnTransformTensor, Fn::cudnnTransformTensorEx, Fn::cudnnTransformFilter>;
constexpr auto on_arithmetic = on<Fn::cudnnReduceTensor, Fn::cudnnOpTensor, Fn::cudnnAddTensor,
                                  Fn::cudnnSetTensor, Fn::cudnnScaleTensor>;
constexpr auto on_layers =
    on<Fn::cudnnActivationForward, Fn::cudnnActivationBackward, Fn::cudnnSoftmaxForward,
       Fn::cudnnSoftmaxBackward, Fn::cudnnPoolingForward, Fn::cudnnPoolingBackward,
       Fn::cudnnLRNCrossChannelForward, Fn::cudnnLRNCrossChannelBackward,
       Fn::cudnnDivisiveNormalizationForward, Fn::cudnnDivisiveNormalizationBackward, Fn::cudnnDropoutForward,
       Fn::cudnnDropoutBackward, Fn::cudnnSpatialTfSamplerForward, Fn::cudnnSpatialTfSamplerBackward>;

// The parameter that holds the data of a descriptor.
P data_of(const Call& call, P descriptor);
bool contains(const Types& types, int64_t type);
std::string type_names(const Types& types);
// Adds bfloat16 where the loaded release has it.
Types with_bfloat16(const Call& call, Types types);

// For conditions that cuDNN checks on some of its paths only.
bool got_bad_param(const Call& call);
bool got_not_supported(const Call& call);

}  // namespace explain
