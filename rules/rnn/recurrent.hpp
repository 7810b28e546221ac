// What the rules of the v8 RNN API share with those of the older API of cuDNN 7 and 8.
#pragma once

#include "checks.hpp"
#include "model/network.hpp"

namespace explain {

// The calls that run a network over its input, in one of the three passes; with those that search for an
// algorithm by doing so.
bool is_rnn_pass(const Function& function);
// The same, and the queries that size their buffers from the input.
bool takes_rnn_input(const Function& function);
// Whether the function is gone from cuDNN 9.
bool is_old(const Function& function);
// The older calls that take a handle rest on the manual, so their conditions only explain a failure.
bool is_unconfirmed(const Call& call);

// None where the descriptor can't be checked, or the call `is_unconfirmed`.
std::optional<Network> network_of(const Call& call);

// The sequences of a parameter: an RNN data descriptor, or the older API's tensor for each time step, which
// has no `lengths` and counts as packed.
std::optional<RnnData> sequences_of(const Call& call, P param);
Operand input_of(const Call& call);     // `xDesc` or `dxDesc`
bool has_padding(const RnnData& data);  // whether any sequence is shorter than the longest allowed
// cuDNN takes the axes in any order, as long as they leave no gap.
bool is_gapless(const Tensor& tensor);

// float, half, double, and bfloat16 where this release has it for RNNs.
bool is_rnn_type(const Call& call, int32_t type);
std::string rnn_type_names(const Call& call);
// Data of `type`, given by `data`, with the network's math precision, given by the parameter `precision`.
bool check_rnn_types(Check& call, Operand data, int32_t type, const Network& net, P precision);
bool check_persistent_type(Check& call, const Network& net, std::initializer_list<P> blamed);
// The dropout descriptor that the setter of `holder` took as its parameter `dropout`.
bool check_dropout_states(Check& call, P holder, P dropout);

}  // namespace explain
