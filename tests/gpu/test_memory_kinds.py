"""What the real driver says of each kind of memory must not be taken for a fault."""

import sys

import pytest
from harness import cudnn, needs_gpu, run

pytestmark = needs_gpu

SCRIPT = """
import ctypes as C, sys
cuda, cudnn = C.CDLL("libcuda.so.1"), C.CDLL(sys.argv[1])
context, handle, tensor, stream, data, graph = (C.c_void_p() for _ in range(6))
size, ref = C.c_size_t(4096), C.byref
cuda.cuInit(0); cuda.cuDevicePrimaryCtxRetain(ref(context), 0); cuda.cuCtxSetCurrent(context)
cuda.cuStreamCreate(ref(stream), 0)
cudnn.cudnnCreate(ref(handle)); cudnn.cudnnSetStream(handle, stream)
cudnn.cudnnCreateTensorDescriptor(ref(tensor)); cudnn.cudnnSetTensor4dDescriptor(tensor, 0, 0, 1, 1, 32, 32)
def scale(): assert cudnn.cudnnScaleTensor(handle, tensor, data, ref(C.c_float(2))) == 0
def capture(work):
    assert cuda.cuStreamBeginCapture_v2(stream, 0) == 0
    work()
    assert cuda.cuStreamEndCapture(stream, ref(graph)) == 0
def launch():
    instance = C.c_void_p()
    assert cuda.cuGraphInstantiateWithFlags(ref(instance), graph, C.c_uint64(0)) == 0
    assert cuda.cuGraphLaunch(instance, stream) == 0
def pooled(): assert cuda.cuMemAllocAsync(ref(data), size, stream) == 0
{}
print(cuda.cuCtxSynchronize())
"""
VALID = {
    "pinned": "cuda.cuMemAllocHost_v2(ref(data), size); scale()",
    "registered": "data = C.create_string_buffer(4096); cuda.cuMemHostRegister_v2(data, size, 2); scale()",
    "managed": "cuda.cuMemAllocManaged(ref(data), size, 1); scale()",
    "pooled": "pooled(); scale()",
    "allocated-in-capture": "capture(lambda: (pooled(), scale())); launch()",
    "allocated-by-a-graph": "capture(pooled); launch(); scale()",
}


@pytest.mark.parametrize("kind", VALID)
def test_valid_memory_is_silent(kind):
    result = run(sys.executable, "-c", SCRIPT.format(VALID[kind]), cudnn(9))
    assert (result.stdout, result.stderr) == ("0\n", "")


def test_freed_memory():
    script = SCRIPT.format("cuda.cuMemAlloc_v2(ref(data), size); cuda.cuMemFree_v2(data); scale()")
    assert run(sys.executable, "-c", script, cudnn(9)).rules == ["dangling-pointer"]
