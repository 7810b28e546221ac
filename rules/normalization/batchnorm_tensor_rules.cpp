// The shapes, types and strides of a normalization's data and parameters.
#include <algorithm>

#include "normalization/normalization.hpp"

namespace explain {
namespace {

using namespace normalization;

bool has_usable_rank(const Tensor& x) { return x.rank() == 4 || x.rank() == 5; }

void rank(Check& call) { check_rank_between(call, input, 4, 5); }

void data_type(Check& call) {
  const auto x = call.tensor(P::xDesc);
  if (!x || is_floating(x->type)) return;
  if (x->type == CUDNN_DATA_INT8 && Layer(call).pass == Pass::inference) return;
  Finding& finding =
      call.reject("{} is {}, which batch normalization doesn't support", input.text(), type_name(x->type))
          .blame(P::xDesc)
          .help("cast the data to float, half, bfloat16 or double.");
  if (x->type == CUDNN_DATA_INT8) finding.note("int8 works in inference alone.");
}

// Runs `check` on each companion, but once for all those that have the same `field`.
template <class Field>
void compare_with_input(Check& call, Field Tensor::*field, bool (*check)(Check&, Operand, Operand)) {
  std::vector<Field> seen;
  for (const Operand& other : Layer(call).companions()) {
    const auto tensor = call.tensor(other.param);
    if (!tensor || std::find(seen.begin(), seen.end(), (*tensor).*field) != seen.end()) continue;
    seen.push_back((*tensor).*field);
    check(call, input, other);
  }
}

void shape_mismatch(Check& call) {
  const auto x = call.tensor(P::xDesc);
  if (x && has_usable_rank(*x)) compare_with_input(call, &Tensor::dims, check_same_shape);
}

void type_mismatch(Check& call) {
  if (!call.is_blamed(P::xDesc)) compare_with_input(call, &Tensor::type, check_same_type);
}

// Parameters that suit one side of a mismatch among the data tensors are no fault of their own.
template <class Fits>
bool fits_any_data(const Check& call, const Layer& layer, Fits fits) {
  std::vector<Operand> data = layer.companions();
  data.push_back(input);
  return std::any_of(data.begin(), data.end(), [&](const Operand& operand) {
    const auto tensor = call.tensor(operand.param);
    return tensor && fits(*tensor);
  });
}

const char* deriver(const Check& call) {
  return call.has(P::algo) ? "cudnnDeriveNormTensorDescriptor" : "cudnnDeriveBNTensorDescriptor";
}

// Calls `visit(layer, x, operand, its tensor)` for each descriptor of parameters.
template <class Visit>
void for_each_parameter(Check& call, Visit visit) {
  const Layer layer(call);
  const auto x = call.tensor(P::xDesc);
  if (!x || !layer.has_known_mode) return;
  for (const Operand& operand : layer.parameters) {
    if (const auto tensor = call.tensor(operand.param)) visit(layer, *x, operand, *tensor);
  }
}

void wrong_parameter_type(Check& call) {
  for_each_parameter(call, [&](const Layer& layer, const Tensor& x, Operand operand, const Tensor& given) {
    if (fits_any_data(call, layer,
                      [&](const Tensor& data) { return given.type == parameter_type(data.type); }))
      return;
    const std::string needed = type_name(parameter_type(x.type));
    Finding& finding = call.reject("{} is {}, but {} data needs {} parameters", operand.text(),
                                   type_name(given.type), type_name(x.type), needed)
                           .blame(operand.param, P::xDesc)
                           .help("store scale, bias, mean and variance as {}; {} sets their descriptor.",
                                 needed, deriver(call));
    if (given.type == x.type) {
      finding.note("casting a whole model to {} casts these too, but cuDNN keeps them in float.",
                   type_name(x.type));
    }
  });
}

void wrong_parameter_shape(Check& call) {
  for_each_parameter(call, [&](const Layer& layer, const Tensor& x, Operand operand, const Tensor& given) {
    const auto fits = [&](const Tensor& data) {
      const Dims needed = parameter_dims(data.dims, layer.is_per_activation);
      // Per activation, cuDNN asks only for enough values.
      return layer.is_per_activation ? given.dims.product() >= needed.product() : given.dims == needed;
    };
    if (!has_usable_rank(x) || fits_any_data(call, layer, fits)) return;
    const Dims needed = parameter_dims(x.dims, layer.is_per_activation);
    Finding& finding = call.reject("{} has shape {}, but an input of shape {} needs {}, one value per {}",
                                   operand.text(), given.dims.text(), x.dims.text(), needed.text(),
                                   layer.is_per_activation ? "activation" : "channel")
                           .blame(operand.param, P::xDesc, P::mode);
    if (given.dims == parameter_dims(x.dims, !layer.is_per_activation)) {
      finding
          .note("that shape belongs to the other mode, which has one value per {}.",
                layer.is_per_activation ? "channel" : "activation")
          .help("pass the same `mode` here as to {}.", deriver(call));
    } else if (given.dims.with(1, needed[1]) == needed) {
      finding.mark(operand.param, 1, text("the input has {}", counted(needed[1], "channel")))
          .help(
              "check that the layer was built for {}, and that the input's dimensions are given in the order "
              "N, C, H, W, whatever its layout.",
              counted(needed[1], "channel"));
    } else {
      finding.help("describe the parameters as {}; {} does that from the input.", needed.text(),
                   deriver(call));
    }
  });
}

int first_negative(const Dims& strides) {
  const auto* found = std::find_if(strides.begin(), strides.end(), [](int64_t stride) { return stride < 0; });
  return found == strides.end() ? -1 : static_cast<int>(found - strides.begin());
}

void negative_stride(Check& call) {
  std::vector<Operand> checked = Layer(call).parameters;
  checked.push_back(input);
  for (const Operand& operand : checked) {
    const auto tensor = call.tensor(operand.param);
    const int axis = tensor ? first_negative(tensor->strides) : -1;
    if (!tensor || axis < 0) continue;
    call.reject("{} has a stride of {} on axis {}", operand.text(), tensor->strides[axis], axis)
        .blame(operand.param)
        .help("batch normalization can't read a reversed view: copy it into a tensor with positive strides.");
  }
}

void parameter_strides(Check& call) {
  for_each_parameter(
      call, [&](const Layer& layer, const Tensor& /*x*/, Operand operand, const Tensor& given) {
        if (call.is_blamed(operand.param) || given.rank() < 2) return;
        const Dims packed = packed_strides(given.dims);
        const bool is_packed = layer.is_per_activation
                                   ? given.strides[0] > 0 && given.strides.from(1) == packed.from(1)
                                   : given.strides[1] == 1;
        if (is_packed) return;
        Finding& finding =
            call.reject("{} has strides {}, but must be packed in NCHW order, with strides {}",
                        operand.text(), given.strides.text(), packed.text())
                .blame(operand.param, P::mode)
                .help("store and describe the parameters as packed NCHW, whatever the layout of the data.");
        if (given.is_packed(false)) finding.note("cuDNN compares the strides even of axes of size 1.");
      });
}

void statistics_mismatch(Check& call) {
  const std::vector<Operand> both = Layer(call).parameters;
  if (both.size() < 2 || call.is_blamed(both[0].param) || call.is_blamed(both[1].param)) return;
  const auto scale = call.tensor(both[0].param);
  const auto mean = call.tensor(both[1].param);
  if (!scale || !mean ||
      (scale->dims == mean->dims && scale->type == mean->type && scale->strides == mean->strides))
    return;
  const auto in_full = [](const Tensor& tensor) {
    return text("{} {} with strides {}", type_name(tensor.type), tensor.dims.text(), tensor.strides.text());
  };
  call.reject("{} is {}, but {} is {}", both[0].text(), in_full(*scale), both[1].text(), in_full(*mean))
      .blame(both[0].param, both[1].param)
      .note("the two must be equal, even in the strides of axes of size 1.")
      .help("pass one descriptor for both, or set both with cudnnDeriveNormTensorDescriptor.");
}

}  // namespace

Rules batchnorm_tensor_rules() {
  static constexpr Rule rules[] = {
      {"batchnorm-data-type", "Batch normalization doesn't support the input's data type.", on_layers,
       data_type},
      {"batchnorm-type-mismatch", "The data tensors of a batch normalization differ in type.", on_layers,
       type_mismatch},
      {"batchnorm-rank", "The input of a batch normalization has neither 4 nor 5 dimensions.", on_layers,
       rank},
      {"batchnorm-shape-mismatch", "The data tensors of a batch normalization differ in shape.", on_layers,
       shape_mismatch},
      {"batchnorm-parameter-type",
       "Scale, bias, mean and variance are not float, or not double for double data.", on_layers,
       wrong_parameter_type},
      {"batchnorm-parameter-shape",
       "The shape of scale, bias, mean and variance doesn't suit the input and the mode.", on_layers,
       wrong_parameter_shape},
      {"batchnorm-negative-stride",
       "The input or the parameters of a batch normalization have a negative stride.", on_layers,
       negative_stride},
      {"batchnorm-parameter-strides", "Scale, bias, mean and variance are not packed in NCHW order.",
       on_layers, parameter_strides},
      {"batchnorm-statistics-mismatch",
       "The descriptor of scale and bias differs from that of mean and variance.", on_layers,
       statistics_mismatch},
  };
  return rules;
}

}  // namespace explain
