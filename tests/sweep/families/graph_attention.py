"""The graph API's operations for transformers: attention, paged caches, experts and block scaling."""

from ..notation import FLOAT, HALF, INT32
from ._operations import IN_FLOAT, TRUE, Operation, T, example, scalar, variants

Q, K, V, OUT = T([2, 4, 16, 64]), T([2, 2, 24, 64]), T([2, 2, 24, 32]), T([2, 4, 16, 32])
LENGTHS = T([2, 1, 1, 1], INT32)
TENSORS = {
    "QDESC": Q,
    "KDESC": K,
    "VDESC": V,
    "ODESC": OUT,
    "STATSDESC": T([2, 4, 16, 1], FLOAT),
    "SCALEDESC": scalar(),
}
FORWARD = Operation("SDPA_FWD", TENSORS)
PADDED = FORWARD.having(SEQ_LEN_QDESC=LENGTHS, SEQ_LEN_KVDESC=LENGTHS)
TABLE = T([2, 1, 3, 1], INT32)
PAGED = PADDED.having(KDESC=[6, 2, 8, 64], VDESC=[6, 2, 8, 32], PAGE_TABLE_KDESC=TABLE, PAGE_TABLE_VDESC=TABLE)
BACKWARD = Operation("SDPA_BWD", TENSORS | {"DODDESC": OUT, "DQDESC": Q, "DKDESC": K, "DVDESC": V})
CACHE = Operation(
    "PAGED_CACHE_LOAD",
    {
        "CONTAINER_DESC": T([6, 2, 8, 32]),
        "YDESC": T(V.dims, more={"IS_VIRTUAL": TRUE}),
        "SEQUENCE_DESC": LENGTHS,
        "PAGE_TABLE_DESC": TABLE,
    },
)
ROUTES = T([1, 32, 1], INT32)


def experts(mode, **more):
    attributes = {
        "MODE": ("MOE_GROUPED_MATMUL_MODE", f"CUDNN_MOE_GROUPED_MATMUL_MODE_{mode}"),
        "MATH_PREC": IN_FLOAT,
        "TOKEN_DESC": T([1, 32, 64]),
        "WEIGHT_DESC": T([4, 64, 16]),
        "FIRST_TOKEN_OFFSET_DESC": T([4, 1, 1], INT32),
        "OUTPUT_DESC": T([1, 32, 16]),
    }
    return Operation("MOE_GROUPED_MATMUL", attributes | more)


def block_scaling(direction, x, y):
    tiled = {"REORDERING_MODE": ("TENSOR_REORDERING_MODE", "CUDNN_TENSOR_REORDERING_F8_128x4")}
    scale = T([1, 128, 4], "CUDNN_DATA_FP8_E8M0", more=tiled)
    attributes = {"XDESC": x, "YDESC": y, "SCALE_DESC": scale, "MATH_PREC": IN_FLOAT, "BLOCK_SIZE": ("INT32", 32)}
    return Operation(f"BLOCK_SCALE_{direction}", attributes)


def band(direction, x, y):
    numbers = {"LOWER_BANDWIDTH": ("INT64", 2), "UPPER_BANDWIDTH": ("INT64", 1), "AXIS": ("INT64", 3)}
    return Operation(f"{direction}_BAND_MATRIX", {"XDESC": T(x), "YDESC": T(y), "PAD_VALUE": ("FLOAT", 0.0)} | numbers)


NARROW, WIDE = T([1, 128, 128], "CUDNN_DATA_FP8_E4M3"), T([1, 128, 128], FLOAT, more={"IS_VIRTUAL": TRUE})
QUANTIZE = block_scaling("QUANTIZE", WIDE, NARROW)
DEQUANTIZE = block_scaling("DEQUANTIZE", NARROW, WIDE)

SCENARIOS = {"forward": FORWARD.steps, "cache": CACHE.steps}

OPERATIONS = {
    "inference": FORWARD.having(STATSDESC=None, SCALEDESC=None),
    "padded": PADDED.having(SCALEDESC=T([1, 1, 1, 1], FLOAT)),
    "paged": PAGED,
    "block-mask": FORWARD.having(BLOCK_MASK_DESC=T([2, 4, 1, 1], "CUDNN_DATA_UINT8")),
    "backward": BACKWARD,
    "backward-padded": BACKWARD.having(SEQ_LEN_QDESC=LENGTHS, SEQ_LEN_KVDESC=LENGTHS),
    "cached-keys": CACHE.having(YDESC=T([2, 2, 32, 24], HALF, more={"STRIDES": ("INT64", [1536, 768, 1, 32])})),
    "experts": experts("NONE"),
    "gather": experts("GATHER", TOKEN_INDEX_DESC=ROUTES),
    "scatter": experts("SCATTER", TOKEN_INDEX_DESC=ROUTES, TOKEN_KS_DESC=ROUTES, TOP_K=("INT32", 2)),
    "quantize": QUANTIZE,
    "quantize-channels": QUANTIZE.having(XDESC=[2, 64, 3, 3], YDESC=[2, 64, 3, 3], SCALE_DESC=T([2, 2, 3, 3], FLOAT)),
    "dequantize": DEQUANTIZE,
    "expand-band": band("EXPAND", [2, 4, 8, 4], [2, 4, 8, 8]),
    "contract-band": band("CONTRACT", [2, 4, 8, 8], [2, 4, 8, 4]),
}
CASES = variants(OPERATIONS, most=42)

EXAMPLES = [
    example("graph-sdpa-rank", FORWARD, QDESC=[2, 16, 256]),
    example("graph-sdpa-shape", FORWARD, KDESC=[2, 2, 64, 24]),
    example("graph-sdpa-heads", FORWARD, KDESC=[2, 3, 24, 64]),
    example("graph-sdpa-extras", FORWARD, STATSDESC=[2, 4, 24, 1]),
    example("graph-sdpa-pages", PAGED, KDESC=[6, 2, 12, 64]),
    example("graph-paged-cache", CACHE, PAGE_TABLE_DESC=[2, 1, 2, 1]),
    example("graph-experts-shape", experts("NONE"), WEIGHT_DESC=[4, 16, 64]),
    example("graph-dequantize-shape", DEQUANTIZE, [{"BLOCK_SIZE": ("INT32", [32, 32])}], SCALE_DESC=[1, 4, 4]),
    example("graph-quantize-shape", QUANTIZE, BLOCK_SIZE=("INT32", 16)),
    example("graph-band-shape", OPERATIONS["expand-band"], LOWER_BANDWIDTH=("INT64", 3)),
]
