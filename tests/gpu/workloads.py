"""python workloads.py NAME: healthy work in PyTorch or JAX. It prints a digest of what is deterministic."""

import hashlib
import sys


def digest(*arrays):
    print(hashlib.sha256(b"".join(array.tobytes() for array in arrays)).hexdigest())


def train(model, batches, mixed=False):
    import torch

    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    for batch in batches:
        with torch.autocast("cuda", enabled=mixed):
            output = model(batch.cuda())
        optimizer.zero_grad()
        (output[0] if isinstance(output, tuple) else output).float().square().mean().backward()
        optimizer.step()
    return [p.detach().float().cpu().numpy() for p in model.parameters()]


def torch_workload(name):
    import torch
    import torchvision
    from torch.nn.attention import SDPBackend, sdpa_kernel

    torch.manual_seed(0)
    torch.backends.cudnn.benchmark = name == "autotuned"
    torch.backends.cudnn.deterministic = name != "autotuned"
    images = torch.randn(8, 3, 64, 64)
    small = torch.nn.Sequential(
        torch.nn.Conv2d(3, 16, 3), torch.nn.BatchNorm2d(16), torch.nn.Conv2d(16, 8, 3, 2)
    ).cuda()
    if name == "training":
        loader = torch.utils.data.DataLoader(
            images, batch_size=4, num_workers=2, multiprocessing_context="fork", pin_memory=True
        )
        digest(*train(torchvision.models.resnet18().cuda(), loader))
        digest(*train(torchvision.models.resnet18().cuda().to(memory_format=torch.channels_last), loader, mixed=True))
        digest(*train(small.double(), [images.double()]))
        for mixed in (False, True):
            digest(
                *train(
                    torch.nn.LSTM(16, 32, 2, bidirectional=True, dropout=0.1).cuda(), torch.randn(2, 10, 4, 16), mixed
                )
            )
        query = torch.randn(2, 4, 128, 64, device="cuda", dtype=torch.half, requires_grad=True)
        with sdpa_kernel(SDPBackend.CUDNN_ATTENTION):
            output = torch.nn.functional.scaled_dot_product_attention(query, query, query, is_causal=True)
        output.sum().backward()
        digest(output.detach().cpu().numpy())
    elif name == "autotuned":  # the fastest engine differs from run to run, and the bits with it
        print(len(train(torchvision.models.resnet18().cuda(), [images] * 2, mixed=True)))
    elif name == "compiled":
        print(len(train(torch.compile(small), [images] * 2)))
    elif name == "captured":
        batch, graph = images.cuda(), torch.cuda.CUDAGraph()
        small(batch)
        with torch.cuda.graph(graph):
            output = small(batch)
        graph.replay()
        digest(output.detach().cpu().numpy())


def jax_workload():
    import jax
    import jax.numpy as jnp
    import numpy as np

    # Small integers sum exactly, whichever engine the autotuner picks.
    images = (jnp.arange(2 * 8 * 16 * 16) % 3).reshape(2, 8, 16, 16).astype(jnp.float32)
    gradient = jax.grad(lambda x, w: jax.lax.conv(x, w, (2, 2), "SAME").sum(), (0, 1))(images, jnp.ones((4, 8, 3, 3)))
    digest(*(np.rint(part).astype(int) for part in gradient))
    query = jax.random.normal(jax.random.key(0), (2, 64, 2, 16), jnp.float16)
    attend = lambda q: jax.nn.dot_product_attention(q, q, q, implementation="cudnn")  # noqa: E731
    jax.grad(lambda q: attend(q).sum())(query).block_until_ready()
    digest(np.asarray(attend(query)))


if __name__ == "__main__":
    jax_workload() if sys.argv[1] == "jax" else torch_workload(sys.argv[1])
