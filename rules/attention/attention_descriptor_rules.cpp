// The setter of the descriptor of cuDNN's classic multi-head attention.
#include "checks.hpp"
#include "model/attention.hpp"

namespace explain {
namespace {

constexpr int32_t one_to_one = 1;         // CUDNN_ATTN_QUERYMAP_ONE_TO_ONE
constexpr int32_t projection_biases = 2;  // CUDNN_ATTN_ENABLE_PROJ_BIASES

void sizes(Check& call) {
  for (const Operand size : {Operand{P::nHeads, "the number of heads"},
                             {P::qSize, "the size of a query"},
                             {P::kSize, "the size of a key"},
                             {P::vSize, "the size of a value"},
                             {P::qoMaxSeqLength, "the longest sequence of queries"},
                             {P::kvMaxSeqLength, "the longest sequence of keys"},
                             {P::maxBatchSize, "the largest batch"},
                             {P::maxBeamSize, "the largest number of beams"}}) {
    if (call.integer(size.param) > 0) continue;
    call.reject("{} is {}, but must be at least 1", size.text(), call.integer(size.param))
        .blame(size.param)
        .help("{}",
              size.param == P::maxBeamSize
                  ? "without beam search, pass 1."
                  : "check the model's configuration: cuDNN infers no sizes, and has no default for them.");
  }
  for (const Operand size : {Operand{P::qProjSize, "the projected size of a query"},
                             {P::kProjSize, "the projected size of a key"},
                             {P::vProjSize, "the projected size of a value"},
                             {P::oProjSize, "the projected size of the output"}}) {
    if (call.integer(size.param) >= 0) continue;
    call.reject("{} is {}", size.text(), call.integer(size.param))
        .blame(size.param)
        .help("for no projection, pass 0.");
  }
}

void negative_scale(Check& call) {
  if (!(call.real(P::smScaler) < 0)) return;
  call.reject("the scale of the scores before the softmax (`smScaler`) is {:g}, but can't be negative",
              call.real(P::smScaler))
      .blame(P::smScaler)
      .help("the usual scale is 1 / sqrt(the size of a projected query); for none, pass 1.");
}

void unknown_flags(Check& call) {
  const auto mode = static_cast<int32_t>(call.integer(P::attnMode));
  if ((mode & ~(one_to_one | projection_biases)) == 0) return;
  call.reject("the attention's flags (`attnMode`) are {}, which sets a bit that cuDNN doesn't know", mode)
      .blame(P::attnMode)
      .help(
          "combine only CUDNN_ATTN_QUERYMAP_ONE_TO_ONE (1) and CUDNN_ATTN_ENABLE_PROJ_BIASES (2), or pass "
          "0.");
}

// The precisions in which data of this type can be computed, the usual one first.
std::vector<int32_t> precisions_of(int32_t type, Version version) {
  if (type == CUDNN_DATA_FLOAT || type == CUDNN_DATA_DOUBLE) return {type};
  if (type == CUDNN_DATA_HALF && version.at_least(8)) return {CUDNN_DATA_FLOAT, type};
  if (type == CUDNN_DATA_HALF) return {type};
  if (type == CUDNN_DATA_BFLOAT16 && version.at_least(8)) return {CUDNN_DATA_FLOAT};
  return {};
}

void types(Check& call) {
  if (call.is_blamed(P::dataType) || call.is_blamed(P::computePrec)) return;
  const int32_t type = Attention::from_setter(call).type;
  std::vector<std::string> names;
  for (const int32_t precision : precisions_of(type, call.version())) {
    if (precision == call.integer(P::computePrec)) return;
    names.push_back(enumerator_name(Enum::DataType, precision));
  }
  if (names.empty()) {
    call.reject("the data (`dataType`) is {}, which multi-head attention doesn't support", type_name(type))
        .blame(P::dataType)
        .help("use float, half{} or double.", call.version().at_least(8) ? ", bfloat16" : "");
    return;
  }
  call.reject("the data (`dataType`) is {}, which attention can't compute in {} (`computePrec`)",
              type_name(type), type_name(call.integer(P::computePrec)))
      .blame(P::dataType, P::computePrec)
      .help("set `computePrec` to {}.", listed(names, "or"));
}

void query_key_size(Check& call) {
  const Attention attention = Attention::from_setter(call);
  const auto is_sound = [](const Projection& p) { return p.size > 0 && p.projected_size >= 0; };
  if (!is_sound(attention.query) || !is_sound(attention.key) ||
      attention.query.result() == attention.key.result()) {
    return;
  }
  const P query = attention.query.projected_size > 0 ? P::qProjSize : P::qSize;
  const P key = attention.key.projected_size > 0 ? P::kProjSize : P::kSize;
  Finding& finding =
      call.reject("queries of size {} (`{}`) can't be multiplied with keys of size {} (`{}`)",
                  attention.query.result(), name_of(query), attention.key.result(), name_of(key))
          .blame(query, key, P::qProjSize, P::kProjSize)
          .help("project both to the same size.");
  if (query == P::qSize || key == P::kSize)
    finding.note("a projection size of 0 leaves the vectors as they are.");
}

void beam_mapping(Check& call) {
  const int64_t beams = call.integer(P::maxBeamSize);
  if ((call.integer(P::attnMode) & one_to_one) == 0 || beams <= 1 || call.is_blamed(P::attnMode)) return;
  call.reject(
          "`maxBeamSize` is {}, but with CUDNN_ATTN_QUERYMAP_ONE_TO_ONE (`attnMode` {}) cuDNN takes only 1 "
          "beam",
          beams, call.integer(P::attnMode))
      .blame(P::attnMode, P::maxBeamSize)
      .help(
          "if each beam has keys of its own, fold the beams into the batch. If they share their keys, use "
          "CUDNN_ATTN_QUERYMAP_ALL_TO_ONE.");
}

constexpr auto on_setter = on<Fn::cudnnSetAttnDescriptor>;

}  // namespace

Rules attention_descriptor_rules() {
  static constexpr Rule rules[] = {
      {"attn-size", "A size of multi-head attention is below 1, or a projection size is negative.", on_setter,
       sizes},
      {"attn-negative-scale", "The scale of multi-head attention's softmax is negative.", on_setter,
       negative_scale},
      {"attn-unknown-flags", "The mode of multi-head attention has a bit set that cuDNN doesn't know.",
       on_setter, unknown_flags},
      {"attn-types", "Multi-head attention doesn't support this data type, or not with this precision.",
       on_setter, types},
      {"attn-query-key-size", "Queries and keys differ in size after their projections.", on_setter,
       query_key_size},
      {"attn-beam-mapping", "Multi-head attention is asked for several beams with keys of their own.",
       on_setter, beam_mapping},
  };
  return rules;
}

}  // namespace explain
