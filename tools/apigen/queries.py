"""For each size argument, the cuDNN call that says how large it must be."""

from __future__ import annotations

from dataclasses import dataclass, field

from .api import Api


@dataclass(frozen=True)
class SizeQuery:
    function: str
    size: str  # the argument of `function` that is judged
    query: str
    answer: str = "sizeInBytes"  # the output of `query` that it is held against
    renamed: dict[str, str] = field(default_factory=dict)  # argument of `query` -> argument of `function`
    fixed: dict[str, int] = field(default_factory=dict)  # arguments of `query` that `function` lacks

    def sources(self, api: Api) -> list[tuple[str, int]]:
        """The `Source` of each argument of the query, with its index or constant."""
        function, result = api.functions[self.function], []
        for param in api.functions[self.query].params:
            if param.name == self.answer:
                result.append(("answer", 0))
            elif param.type == "size_t*" and param.name in self.renamed:
                result.append(("scratch_if_given", function.index(self.renamed[param.name])))
            elif param.type == "size_t*":
                result.append(("scratch", 0))
            elif param.name in self.fixed:
                result.append(("constant", self.fixed[param.name]))
            else:
                result.append(("argument", function.index(self.renamed.get(param.name, param.name))))
        return result


def each(functions: str, size: str, query: str, answer: str = "sizeInBytes", **names: str | int) -> list[SizeQuery]:
    renamed = {key: value for key, value in names.items() if isinstance(value, str)}
    fixed = {key: value for key, value in names.items() if isinstance(value, int)}
    return [SizeQuery(f"cudnn{name}", size, f"cudnn{query}", answer, renamed, fixed) for name in functions.split()]


WORK, RESERVE = "workSpaceSizeInBytes", "reserveSpaceSizeInBytes"
TRAINING = 1  # CUDNN_FWD_MODE_TRAINING
RNN_BACKWARD = "RNNBackwardData_v8 RNNBackwardWeights_v8"
ATTENTION = "MultiHeadAttnForward MultiHeadAttnBackwardData MultiHeadAttnBackwardWeights"
BATCH_NORM_EX = "BatchNormalizationForwardTrainingEx BatchNormalizationBackwardEx"
OLD_RNN_TRAINING = "RNNForwardTraining RNNBackwardWeights"

ALGORITHM_QUERIES = [
    f"GetConvolution{direction}WorkspaceSize" for direction in ("Forward", "BackwardData", "BackwardFilter")
]

SIZE_QUERIES = [
    # Asked again with another algorithm, these say which ones can run.
    *(query for name in ALGORITHM_QUERIES for query in each(name, "sizeInBytes", name)),
    *each("ConvolutionForward ConvolutionBiasActivationForward", WORK, "GetConvolutionForwardWorkspaceSize"),
    *each("ConvolutionBackwardData", WORK, "GetConvolutionBackwardDataWorkspaceSize"),
    *each("ConvolutionBackwardFilter", WORK, "GetConvolutionBackwardFilterWorkspaceSize", gradDesc="dwDesc"),
    *each("ReduceTensor", "indicesSizeInBytes", "GetReductionIndicesSize"),
    *each("ReduceTensor", "workspaceSizeInBytes", "GetReductionWorkspaceSize"),
    *each("SetDropoutDescriptor RestoreDropoutDescriptor", "stateSizeInBytes", "DropoutGetStatesSize"),
    *each("DropoutForward", RESERVE, "DropoutGetReserveSpaceSize"),
    *each("DropoutBackward", RESERVE, "DropoutGetReserveSpaceSize", xdesc="dydesc"),
    *each("BatchNormalizationForwardTrainingEx", WORK, "GetBatchNormalizationForwardTrainingExWorkspaceSize"),
    *each("BatchNormalizationBackwardEx", WORK, "GetBatchNormalizationBackwardExWorkspaceSize"),
    *each(BATCH_NORM_EX, RESERVE, "GetBatchNormalizationTrainingExReserveSpaceSize"),
    *each("NormalizationForwardTraining", WORK, "GetNormalizationForwardTrainingWorkspaceSize"),
    *each("NormalizationBackward", WORK, "GetNormalizationBackwardWorkspaceSize"),
    *each("NormalizationForwardTraining NormalizationBackward", RESERVE, "GetNormalizationTrainingReserveSpaceSize"),
    *each(
        f"RNNForward {RNN_BACKWARD} GetRNNWeightParams", "weightSpaceSize", "GetRNNWeightSpaceSize", "weightSpaceSize"
    ),
    *each("RNNForward", "workSpaceSize", "GetRNNTempSpaceSizes", "workSpaceSize"),
    *each("RNNForward", "reserveSpaceSize", "GetRNNTempSpaceSizes", "reserveSpaceSize"),
    *each(RNN_BACKWARD, "workSpaceSize", "GetRNNTempSpaceSizes", "workSpaceSize", fwdMode=TRAINING),
    *each(RNN_BACKWARD, "reserveSpaceSize", "GetRNNTempSpaceSizes", "reserveSpaceSize", fwdMode=TRAINING),
    *each(f"RNNForwardInference {OLD_RNN_TRAINING}", WORK, "GetRNNWorkspaceSize"),
    *each("RNNBackwardData", WORK, "GetRNNWorkspaceSize", xDesc="dxDesc"),
    *each(OLD_RNN_TRAINING, RESERVE, "GetRNNTrainingReserveSize"),
    *each("RNNBackwardData", RESERVE, "GetRNNTrainingReserveSize", xDesc="dxDesc"),
    *each(f"{ATTENTION} GetMultiHeadAttnWeights", "weightSizeInBytes", "GetMultiHeadAttnBuffers", "weightSizeInBytes"),
    # Inference, which has no reserve space, needs another workspace than training.
    *each("MultiHeadAttnForward", WORK, "GetMultiHeadAttnBuffers", WORK, reserveSpaceSizeInBytes="reserveSpace"),
    *each("MultiHeadAttnBackwardData MultiHeadAttnBackwardWeights", WORK, "GetMultiHeadAttnBuffers", WORK),
    *each(ATTENTION, RESERVE, "GetMultiHeadAttnBuffers", RESERVE),
    *each(
        "CTCLoss",
        WORK,
        "GetCTCLossWorkspaceSize",
        labels="hostLabels",
        labelLengths="hostLabelLengths",
        inputLengths="hostInputLengths",
    ),
    *each("CTCLoss_v8", WORK, "GetCTCLossWorkspaceSize_v8"),
]
