#include "fused/packs.hpp"

#include <algorithm>

#include "model/describe.hpp"

namespace explain::fused {
namespace {

constexpr Pointer pointers[] = {
    {CUDNN_PTR_XDATA, CUDNN_PARAM_XDATA_PLACEHOLDER, CUDNN_PARAM_XDESC},
    {CUDNN_PTR_WDATA, CUDNN_PARAM_WDATA_PLACEHOLDER, CUDNN_PARAM_WDESC},
    {CUDNN_PTR_YDATA, CUDNN_PARAM_YDATA_PLACEHOLDER, CUDNN_PARAM_YDESC},
    {CUDNN_PTR_ZDATA, CUDNN_PARAM_ZDATA_PLACEHOLDER, CUDNN_PARAM_ZDESC},
    {CUDNN_PTR_DXDATA, CUDNN_PARAM_DXDATA_PLACEHOLDER, CUDNN_PARAM_DXDESC},
    {CUDNN_PTR_DWDATA, CUDNN_PARAM_DWDATA_PLACEHOLDER, CUDNN_PARAM_DWDESC},
    {CUDNN_PTR_DYDATA, CUDNN_PARAM_DYDATA_PLACEHOLDER, CUDNN_PARAM_DYDESC},
    {CUDNN_PTR_DZDATA, CUDNN_PARAM_DZDATA_PLACEHOLDER, CUDNN_PARAM_DZDESC},
    {CUDNN_PTR_BN_EQSCALE, CUDNN_PARAM_BN_EQSCALE_PLACEHOLDER, CUDNN_PARAM_BN_EQSCALEBIAS_DESC},
    {CUDNN_PTR_BN_EQBIAS, CUDNN_PARAM_BN_EQBIAS_PLACEHOLDER, CUDNN_PARAM_BN_EQSCALEBIAS_DESC},
    {CUDNN_PTR_BN_Z_EQSCALE, CUDNN_PARAM_BN_Z_EQSCALE_PLACEHOLDER, CUDNN_PARAM_BN_Z_EQSCALEBIAS_DESC},
    {CUDNN_PTR_BN_Z_EQBIAS, CUDNN_PARAM_BN_Z_EQBIAS_PLACEHOLDER, CUDNN_PARAM_BN_Z_EQSCALEBIAS_DESC},
    {CUDNN_PTR_YSUM, CUDNN_PARAM_YSUM_PLACEHOLDER, CUDNN_PARAM_YSTATS_DESC},
    {CUDNN_PTR_YSQSUM, CUDNN_PARAM_YSQSUM_PLACEHOLDER, CUDNN_PARAM_YSTATS_DESC},
    {CUDNN_PTR_BN_SCALE, CUDNN_PARAM_BN_SCALE_PLACEHOLDER, CUDNN_PARAM_BN_SCALEBIAS_MEANVAR_DESC},
    {CUDNN_PTR_BN_BIAS, CUDNN_PARAM_BN_BIAS_PLACEHOLDER, CUDNN_PARAM_BN_SCALEBIAS_MEANVAR_DESC},
    {CUDNN_PTR_BN_SAVED_MEAN, CUDNN_PARAM_BN_SAVED_MEAN_PLACEHOLDER, CUDNN_PARAM_BN_SCALEBIAS_MEANVAR_DESC},
    {CUDNN_PTR_BN_SAVED_INVSTD, CUDNN_PARAM_BN_SAVED_INVSTD_PLACEHOLDER,
     CUDNN_PARAM_BN_SCALEBIAS_MEANVAR_DESC},
    {CUDNN_PTR_BN_RUNNING_MEAN, CUDNN_PARAM_BN_RUNNING_MEAN_PLACEHOLDER,
     CUDNN_PARAM_BN_SCALEBIAS_MEANVAR_DESC},
    {CUDNN_PTR_BN_RUNNING_VAR, CUDNN_PARAM_BN_RUNNING_VAR_PLACEHOLDER, CUDNN_PARAM_BN_SCALEBIAS_MEANVAR_DESC},
    {CUDNN_PTR_BN_DSCALE, CUDNN_PARAM_BN_DSCALE_PLACEHOLDER, CUDNN_PARAM_BN_SCALEBIAS_MEANVAR_DESC},
    {CUDNN_PTR_BN_DBIAS, CUDNN_PARAM_BN_DBIAS_PLACEHOLDER, CUDNN_PARAM_BN_SCALEBIAS_MEANVAR_DESC},
    {CUDNN_PTR_ACTIVATION_BITMASK, CUDNN_PARAM_ACTIVATION_BITMASK_PLACEHOLDER,
     CUDNN_PARAM_ACTIVATION_BITMASK_DESC},
};

constexpr std::pair<Label, const char*> nouns[] = {
    {CUDNN_PARAM_XDESC, "the input"},
    {CUDNN_PARAM_WDESC, "the filter"},
    {CUDNN_PARAM_YDESC, "the output"},
    {CUDNN_PARAM_ZDESC, "the residual"},
    {CUDNN_PARAM_DXDESC, "the input's gradient"},
    {CUDNN_PARAM_DWDESC, "the filter's gradient"},
    {CUDNN_PARAM_DYDESC, "the output's gradient"},
    {CUDNN_PARAM_DZDESC, "the residual's gradient"},
    {CUDNN_PARAM_BN_EQSCALEBIAS_DESC, "the tensor of scale and bias"},
    {CUDNN_PARAM_BN_Z_EQSCALEBIAS_DESC, "the residual's tensor of scale and bias"},
    {CUDNN_PARAM_YSTATS_DESC, "the tensor of sums"},
    {CUDNN_PARAM_BN_SCALEBIAS_MEANVAR_DESC, "the parameter tensor"},
    {CUDNN_PARAM_ACTIVATION_BITMASK_DESC, "the bit mask"},
    {CUDNN_PARAM_CONV_DESC, "the convolution"},
};

}  // namespace

bool is_descriptor(Label label) { return constant_name(label).ends_with("DESC"); }

std::span<const Pointer> all_pointers() { return pointers; }

bool finalizes(int32_t ops) { return ops == finalize_training || ops == finalize_inference; }

std::string ops_name(int32_t ops) { return enumerator_name(Enum::FusedOps, ops); }
std::string constant_name(Label label) { return enumerator_name(Enum::FusedOpsConstParamLabel, label); }
std::string variant_name(int32_t label) { return enumerator_name(Enum::FusedOpsVariantParamLabel, label); }

std::string in_words(Label descriptor) {
  for (const auto& [label, noun] : nouns) {
    if (label == descriptor) return text("{} ({})", noun, constant_name(label));
  }
  return constant_name(descriptor);
}

Finding& blame_objects(Finding& finding, const Call& call, std::initializer_list<P> params) {
  for (const P param : params) {
    const Description* object = call.descriptor(param);
    if (object == nullptr) continue;
    finding.parameters.emplace_back(name_of(param));
    finding.show(std::string(name_of(param)), "for " + ops_name(object->subtype()), object->set_at());
  }
  return finding;
}

std::optional<Constants> Constants::of(const Call& call) {
  if (const Description* pack = call.descriptor(P::constPack)) return Constants(call, *pack, P::constPack);
  const Description* plan = call.is(Fn::cudnnFusedOpsExecute) ? call.descriptor(P::plan) : nullptr;
  const SavedCall* made = plan != nullptr ? plan->setter(Fn::cudnnMakeFusedOpsPlan) : nullptr;
  const Description* pack = made != nullptr ? made->child(P::constPack) : nullptr;
  return pack != nullptr ? std::optional(Constants(call, *pack, P::plan)) : std::nullopt;
}

bool Constants::has(Label label) const {
  const SavedCall* setter = pack_->attribute(label);
  if (setter == nullptr || setter->args().is_null(P::param)) return false;
  if (const Description* given = setter->child(P::param)) return !given->was_never_set();
  return value(label) != CUDNN_PTR_NULL || is_descriptor(label);
}

int64_t Constants::value(Label label) const {
  const SavedCall* setter = pack_->attribute(label);
  return setter != nullptr ? setter->args().array(P::param)[0] : 0;
}

const Description* Constants::descriptor(Label label) const {
  const SavedCall* setter = pack_->attribute(label);
  return setter != nullptr ? setter->child(P::param) : nullptr;
}

std::optional<Tensor> Constants::promised_tensor(Label label) const {
  const auto is_promised = [&](const Pointer& pointer) {
    return pointer.descriptor == label && has(pointer.placeholder);
  };
  return std::any_of(std::begin(pointers), std::end(pointers), is_promised) ? tensor(label) : std::nullopt;
}

Finding& Constants::blame(Finding& finding, std::initializer_list<Label> labels) const {
  blame_objects(finding, *call_, {param_});
  for (const Label label : labels) {
    const SavedCall* setter = pack_->attribute(label);
    if (setter == nullptr) continue;
    if (const Description* given = descriptor(label)) {
      finding.show(constant_name(label), describe(*given), setter->site());
    } else if (!is_descriptor(label)) {
      const Enum type = label == CUDNN_PARAM_BN_MODE ? Enum::BatchNormMode : Enum::FusedOpsPointerPlaceHolder;
      finding.show(constant_name(label), enumerator_name(type, value(label)), setter->site());
    }
  }
  return finding;
}

std::optional<Convolved> convolved_by(int32_t ops) {
  if (ops == weight_gradient) return Convolved{CUDNN_PARAM_XDESC, CUDNN_PARAM_DWDESC, CUDNN_PARAM_DYDESC};
  if (ops != conv_stats && ops != conv_add) return std::nullopt;
  return Convolved{CUDNN_PARAM_XDESC, CUDNN_PARAM_WDESC, CUDNN_PARAM_YDESC};
}

}  // namespace explain::fused
