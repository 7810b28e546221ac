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


MAPPED = """
properties, access, memory = (C.c_int * 8)(1, 1, 1), (C.c_int * 3)(1, 0, 3), C.c_uint64()
assert cuda.cuMemAddressReserve(ref(data), size, C.c_size_t(0), None, C.c_uint64(0)) == 0
assert cuda.cuMemCreate(ref(memory), size, properties, C.c_uint64(0)) == 0
assert cuda.cuMemMap(data, size, C.c_size_t(0), memory, C.c_uint64(0)) == 0
assert cuda.cuMemSetAccess(data, size, access, C.c_size_t(1)) == 0
"""
KEEPING_POOL = """
pool = C.c_void_p(); cuda.cuDeviceGetDefaultMemPool(ref(pool), 0)
assert cuda.cuMemPoolSetAttribute(pool, 4, ref(C.c_uint64(1 << 40))) == 0
pooled()
"""
ALLOCATE_AND_FREE = {
    "plain": ("cuda.cuMemAlloc_v2(ref(data), size)", "cuda.cuMemFree_v2(data)"),
    "pooled": (KEEPING_POOL, "cuda.cuMemFreeAsync(data, stream)"),
    "of-a-graph": ("capture(pooled); launch()", "cuda.cuMemFreeAsync(data, stream)"),
    "mapped": (MAPPED, "cuda.cuMemUnmap(data, size)"),
}


@pytest.mark.parametrize(
    ("kind", "size"), [(k, s) for k in ALLOCATE_AND_FREE for s in (4096, 2 << 20) if (k, s) != ("mapped", 4096)]
)
def test_freeing_ends_a_kept_verdict(kind, size):
    allocate, free = ALLOCATE_AND_FREE[kind]
    steps = [
        f"size = C.c_size_t({size}); factor = C.c_float(2)",
        allocate,
        "def same(): cudnn.cudnnScaleTensor(handle, tensor, data, ref(factor)); cuda.cuCtxSynchronize()",
        "for _ in range(5): same()",
        f"assert {free} == 0; cuda.cuCtxSynchronize(); print('freed', file=sys.stderr, flush=True); same()",
    ]
    result = run(sys.executable, "-c", SCRIPT.format("\n".join(steps)), cudnn(9))
    assert result.stderr.startswith("freed\n")
    assert result.rules == ["dangling-pointer"]
