#include "rnn/recurrent.hpp"

#include <algorithm>

namespace explain {

bool is_rnn_pass(const Function& function) { return function.has(P::rnnDesc) && function.has(P::yDesc); }

bool takes_rnn_input(const Function& function) {
  return is_rnn_pass(function) ||
         on<Fn::cudnnGetRNNTempSpaceSizes, Fn::cudnnGetRNNWorkspaceSize, Fn::cudnnGetRNNTrainingReserveSize>(
             function);
}

bool is_old(const Function& function) {
  constexpr unsigned cudnn_9 = 1U << 2U;
  return (function.majors & cudnn_9) == 0;
}

bool is_unconfirmed(const Call& call) {
  return is_old(call.function()) && call.has(P::handle) && !call.has_failed();
}

std::optional<Network> network_of(const Call& call) {
  return is_unconfirmed(call) ? std::nullopt : Network::of(call.descriptor(P::rnnDesc));
}

std::optional<RnnData> sequences_of(const Call& call, P param) {
  const Param* found = call.param(param);
  if (found == nullptr || is_unconfirmed(call)) return std::nullopt;
  if (found->role != Role::object_array) return call.rnn_data(param);
  const auto first = Tensor::of(call.descriptor(param, 0));
  if (!first) return std::nullopt;
  return RnnData{first->type,
                 CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_PACKED,
                 call.integer(P::seqLength),
                 first->dims[0],
                 first->dims[1],
                 {}};
}

Operand input_of(const Call& call) {
  const bool is_gradient = call.has(P::dx);
  return {call.first_of({P::xDesc, P::dxDesc}), is_gradient ? "the input's gradient" : "the input"};
}

bool has_padding(const RnnData& data) {
  for (int64_t i = 0; i < data.lengths.size(); ++i) {
    if (data.lengths[i] != data.max_length) return true;
  }
  return false;
}

bool is_gapless(const Tensor& tensor) {
  std::vector<std::pair<int64_t, int64_t>> axes;
  for (int axis = 0; axis < tensor.rank(); ++axis) {
    if (tensor.dims[axis] != 1) axes.emplace_back(tensor.strides[axis], tensor.dims[axis]);
  }
  std::sort(axes.begin(), axes.end());
  int64_t next = 1;
  for (const auto& [stride, size] : axes) {
    if (stride != next) return false;
    next = multiply(next, size);
  }
  return true;
}

bool is_rnn_type(const Call& call, int32_t type) {
  return type == CUDNN_DATA_FLOAT || type == CUDNN_DATA_HALF || type == CUDNN_DATA_DOUBLE ||
         (type == CUDNN_DATA_BFLOAT16 && call.version().at_least(9));
}

std::string rnn_type_names(const Call& call) {
  return call.version().at_least(9) ? "float, half, bfloat16 or double" : "float, half or double";
}

bool check_rnn_types(Check& call, Operand data, int32_t type, const Network& net, P precision) {
  if (!is_rnn_type(call, type)) {
    call.reject("{} is {}, which the RNNs of cuDNN {} don't support", data.text(), type_name(type),
                call.version().text())
        .blame(data.param)
        .help("use {}.", rnn_type_names(call));
    return false;
  }
  const int32_t usual = type == CUDNN_DATA_DOUBLE ? CUDNN_DATA_DOUBLE : CUDNN_DATA_FLOAT;
  if (net.precision == usual || (type == CUDNN_DATA_HALF && net.precision == type)) return true;
  call.reject("{} is {}, which an RNN can't compute in {} (`mathPrec`)", data.text(), type_name(type),
              type_name(net.precision))
      .blame(data.param, precision)
      .note("half data is computed in float or half, double in double, and the rest in float.")
      .help("set `mathPrec` to {}.", enumerator_name(Enum::DataType, usual));
  return false;
}

bool check_persistent_type(Check& call, const Network& net, std::initializer_list<P> blamed) {
  const bool is_half = net.precision == CUDNN_DATA_HALF;
  const bool is_static_double =
      net.precision == CUDNN_DATA_DOUBLE && net.algorithm != CUDNN_RNN_ALGO_PERSIST_DYNAMIC;
  if (!net.is_persistent() || (!is_half && !is_static_double)) return true;
  Finding& finding = call.reject("{} can't compute in {}", net.algorithm_name(), type_name(net.precision));
  for (const P param : blamed) finding.blame(param);
  finding.help("use CUDNN_RNN_ALGO_STANDARD{}.",
               is_half ? "; or set `mathPrec` to CUDNN_DATA_FLOAT, which leaves the data in half"
                       : " or CUDNN_RNN_ALGO_PERSIST_DYNAMIC; or float data");
  return false;
}

bool check_dropout_states(Check& call, P holder, P dropout) {
  const Description* description = call.descriptor(holder);
  const SavedCall* setter = description != nullptr ? description->main_setter() : nullptr;
  if (setter == nullptr) return true;
  // cuDNN keeps the address, so the dropout descriptor counts as it is now.
  const ObjectView view = call.objects().view(setter->args().word(dropout));
  const auto values = view.is_live(Kind::dropout) ? values_of(view.description) : std::nullopt;
  // Attention runs its dropout kernel even at a probability of 0.
  const bool skips_zero = description->kind() == Kind::rnn;
  if (!values || !values->is_null(P::states) || (skips_zero && values->real(P::dropout) <= 0)) return true;
  call.reject("dropout of {:g} (`{}`) needs random-number states, but its descriptor was set without them",
              values->real(P::dropout), name_of(dropout))
      .blame(holder)
      .show(std::string(name_of(dropout)), "states null", view.description->set_at())
      .help(
          "allocate the bytes that cudnnDropoutGetStatesSize returns, and pass them to "
          "cudnnSetDropoutDescriptor as `states`. For no dropout, pass {}.",
          skips_zero ? "a probability of 0" : "a null dropout descriptor");
  return false;
}

}  // namespace explain
