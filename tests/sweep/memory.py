"""Device memory for a case: real, pretended for a replay, or absent."""

import ctypes as C

ROOMY_BYTES = 64 << 20
SCRATCH_BYTES = {"work": 512 << 20, "reserve": 256 << 20}
# A roomy buffer starts inside its allocation, so that a small negative stride costs no fault.
HEADROOM = 1 << 20


class NeedsGpu(Exception):
    pass


class Memory:
    def __init__(self):
        self.roomy = {}
        self.exact = {}
        self.graphs = {}

    def address(self, buffer):
        if buffer.size is None and buffer.ints is None:
            if buffer.name not in self.roomy:
                self.roomy[buffer.name] = self.allocate(SCRATCH_BYTES.get(buffer.name, ROOMY_BYTES)) + HEADROOM
            return self.roomy[buffer.name] + buffer.offset
        key = buffer.name, buffer.size, buffer.ints
        if key not in self.exact:
            # Padded, so that a count which is one too large reads zeros.
            self.exact[key] = self.allocate(buffer.size or 4 * len(buffer.ints) + 256, buffer.ints)
        return self.exact[key] + buffer.offset

    def cuda_graph(self, graph):
        if graph not in self.graphs:
            self.graphs[graph] = self.create_graph()
        return self.graphs[graph]

    def create_graph(self):
        return self.allocate(8)

    def end_case(self):
        self.graphs = {}
        for address in self.exact.values():
            self.free(address)
        self.exact = {}

    def has_faulted(self):
        return False


class NoMemory(Memory):
    def allocate(self, size, ints=None):
        raise NeedsGpu

    def foreign(self):
        raise NeedsGpu


class GpuMemory(Memory):
    def __init__(self):
        super().__init__()
        self.driver = C.CDLL("libcuda.so.1")
        context = C.c_void_p()
        if self.driver.cuInit(0) or self.driver.cuDevicePrimaryCtxRetain(C.byref(context), 0):
            raise OSError("no GPU")
        self.driver.cuCtxSetCurrent(context)

    def allocate(self, size, ints=None):
        address = C.c_uint64()
        if self.driver.cuMemAlloc_v2(C.byref(address), C.c_size_t(size)):
            raise MemoryError(f"can't allocate {size} bytes on the GPU")
        self.driver.cuMemsetD8_v2(address, 0, C.c_size_t(size))
        if ints:
            self.driver.cuMemcpyHtoD_v2(address, (C.c_int * len(ints))(*ints), C.c_size_t(4 * len(ints)))
        return address.value

    def free(self, address):
        self.driver.cuMemFree_v2(C.c_uint64(address))

    def foreign(self):
        context, stream = C.c_void_p(), C.c_uint64()
        self.driver.cuCtxCreate_v2(C.byref(context), 0, 0)
        self.driver.cuStreamCreate(C.byref(stream), 0)
        memory = self.allocate(HEADROOM)
        self.driver.cuCtxSynchronize()
        self.driver.cuCtxPopCurrent_v2(C.byref(context))
        return {"memory": memory, "stream": stream.value}

    def create_graph(self):
        graph = C.c_uint64()
        self.driver.cuGraphCreate(C.byref(graph), 0)
        return graph.value

    def has_faulted(self):
        return self.driver.cuCtxSynchronize() != 0


class PretendedMemory(Memory):
    """Addresses with nothing behind them, which the stand-in driver knows as allocations."""

    DEVICE_MEMORY = 2

    def __init__(self, driver_path):
        super().__init__()
        self.driver = C.CDLL(str(driver_path))
        self.next = 0x200000000000

    def foreign(self):
        address = self.allocate(HEADROOM, context=1)
        return {"memory": address, "stream": address, "memory_on_gpu_1": self.allocate(HEADROOM, context=2, device=1)}

    def allocate(self, size, ints=None, context=0, device=0):
        address = self.next
        self.next += (size + (4 << 20)) & -(2 << 20)
        self.driver.stand_in_allocate(C.c_uint64(address), C.c_uint64(size), self.DEVICE_MEMORY, context, device)
        return address

    def free(self, address):
        self.driver.stand_in_free(C.c_uint64(address))
