"""Handles, streams, the library's own queries, and the creation and destruction of every kind of descriptor."""

from ..notation import API, HANDLE, D, Example, Foreign, Out, cudnn

OWN = D("own_handle")  # the shared one must keep its stream
KINDS = [
    name.removeprefix("cudnnCreate")
    for name, function in API.functions.items()
    if name.startswith("cudnnCreate") and name.endswith("Descriptor") and len(function.params) == 1
]
VERSION_CHECKS = [name.removeprefix("cudnn") for name in API.functions if name.endswith("VersionCheck")]

SCENARIOS = {
    "stream": [cudnn.SetStream(HANDLE, None), cudnn.GetStream(HANDLE, Out("stream"))],
    "destroy": [cudnn.SetStream(OWN, None), cudnn.Destroy(OWN)],
    "runtime-error": [cudnn.QueryRuntimeError(HANDLE, Out("status"), "CUDNN_ERRQUERY_BLOCKING", None)],
    "property": [cudnn.GetProperty("MINOR_VERSION", Out("value"))],
    "callback": [cudnn.GetCallback(Out("mask"), Out("data"), Out("function"))],
    **{
        kind: [getattr(cudnn, f"Create{kind}")(D("made")), getattr(cudnn, f"Destroy{kind}")(D("made"))]
        for kind in KINDS
    },
}

CASES = {
    "versions": [cudnn.GetVersion(), cudnn.GetCudartVersion(), cudnn.GetErrorString("CUDNN_STATUS_SUCCESS")],
    "newest-gpu": [cudnn.GetMaxDeviceVersion()],
    "last-error": [cudnn.GetLastErrorString(Out("text"), 100)],
    "default-callback": [cudnn.SetCallback(6, None, None)],
    "create": [cudnn.SetStream(HANDLE, None), cudnn.Create(D("second")), cudnn.SetStream(D("second"), None)],
    **{name: [getattr(cudnn, name)()] for name in VERSION_CHECKS if not name.startswith("Subquadratic")},
}

EXAMPLES = [
    Example("foreign-stream", [cudnn.SetStream(OWN, Foreign("stream"))], [cudnn.SetStream(OWN, None)]),
    Example("unexplained", SCENARIOS["property"], SCENARIOS["property"], assumed="CUDNN_STATUS_INTERNAL_ERROR"),
]
