// A normalization call under one set of names: cuDNN spells it as cudnnBatchNormalization*, with or without
// Ex, and as cudnnNormalization*.
#pragma once

#include "checks.hpp"

namespace explain::normalization {

enum class Pass : uint8_t { inference, training, backward };
enum class Purpose : uint8_t { compute, workspace_query, reserve_query };
enum class Fusion : uint8_t { none, activation, add_activation };

struct Layer {
  explicit Layer(const Call& call);

  // The tensors that cuDNN compares with the input.
  std::vector<Operand> companions() const;
  Operand residual() const;
  const char* fusion_noun() const;  // "a fused activation"

  Pass pass;
  Purpose purpose;
  P ops;          // the parameter that selects the fusion
  P persistence;  // and the one that selects the persistent kernels
  Fusion fusion;
  bool has_known_mode;
  bool is_per_activation;
  bool is_persistent;
  std::vector<Operand> parameters;  // one descriptor, or one more for the statistics
  // The statistics that training saves for the backward pass.
  P saved_mean;
  P saved_variance;
};

constexpr Operand input{P::xDesc, "the input"};

bool on_computations(const Function& function);
bool on_layers(const Function& function);     // those and their workspace queries
bool on_all_calls(const Function& function);  // and the queries for the reserve space

// The shape of scale, bias, mean and variance for an input of this shape.
Dims parameter_dims(const Dims& input_dims, bool is_per_activation);
int32_t parameter_type(int32_t input_type);
bool is_floating(int32_t type);  // of the types that training takes

}  // namespace explain::normalization
