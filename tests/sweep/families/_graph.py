"""Shorthand for the graph API."""

from ..notation import HALF, NHWC, D, cudnn, strides_of


def refs(*names):
    return "BACKEND_DESCRIPTOR", [D(name) for name in names]


def create(name, kind):
    return cudnn.BackendCreateDescriptor(f"CUDNN_BACKEND_{kind}_DESCRIPTOR", D(name))


def set_attribute(name, attribute, element_type, values):
    values = values if isinstance(values, list) else [values]
    count = len(values) // 2 if element_type == "FRACTION" else len(values)
    return cudnn.BackendSetAttribute(D(name), f"CUDNN_ATTR_{attribute}", f"CUDNN_TYPE_{element_type}", count, values)


def descriptor(name, kind, prefix=None, **attributes):
    """Creates, fills and finalizes a descriptor. Each attribute is (element type, values); None leaves it out."""
    setters = [set_attribute(name, f"{prefix or kind}_{key}", *value) for key, value in attributes.items() if value]
    return [create(name, kind), *setters, cudnn.BackendFinalize(D(name))]


def graph_tensor(name, uid, dims, data_type=HALF, layout=NHWC, **more):
    attributes = {
        "UNIQUE_ID": ("INT64", uid),
        "DATA_TYPE": ("DATA_TYPE", data_type),
        "BYTE_ALIGNMENT": ("INT64", 16),
        "DIMENSIONS": ("INT64", list(dims)),
        "STRIDES": ("INT64", strides_of(dims, layout)),
    }
    return descriptor(name, "TENSOR", **attributes | more)
