"""Shorthand for multi-head attention: one `Attention` gives calls that fit each other."""

from dataclasses import dataclass, replace

from ..notation import DOUBLE, FLOAT, HANDLE, D, Dev, Out, Val, cudnn
from ._rnn import ADD, SCRATCH, WEIGHTS

TIME, BATCH, BEAM, VECT = (f"CUDNN_SEQDATA_{name}_DIM" for name in ("TIME", "BATCH", "BEAM", "VECT"))
ONE_TO_ONE, BIASES = 1, 2  # the bits of `attnMode`
ATTENTION = D("attention")


@dataclass(frozen=True)
class Attention:
    mode: int = 0
    heads: int = 2
    type: str = FLOAT
    precision: str | None = None
    sizes: tuple = (8, 10, 12)  # of queries, keys and values
    projections: tuple = (4, 4, 6, 8)  # of those and of the output
    query_steps: int = 4
    key_steps: int = 5
    batch: int = 2
    beam: int = 1
    spare: int = 0  # by how much the descriptor's maxima exceed the data
    axes: tuple = (BATCH, BEAM, TIME, VECT)
    dropouts: tuple = (None, None)
    trains: bool = True

    def but(self, **changes):
        return replace(self, **changes)

    def descriptor(self):
        types = self.type, self.precision or (DOUBLE if self.type == DOUBLE else FLOAT), "CUDNN_DEFAULT_MATH"
        most = self.query_steps + self.spare, self.key_steps + self.spare, self.batch + self.spare, self.beam
        sizes = *self.sizes, *self.projections, *most
        return cudnn.SetAttnDescriptor(ATTENTION, self.mode, self.heads, 0.5, *types, *self.dropouts, *sizes)

    def shape(self, name):
        output = self.projections[3] or self.heads * (self.projections[2] or self.sizes[2])
        vector = [*self.sizes, output]["qkvo".index(name)]
        if name in "qo":
            return [self.query_steps, self.batch, self.beam, vector]
        return [self.key_steps, self.batch, self.beam if self.mode & ONE_TO_ONE else 1, vector]

    def lengths(self, name):
        steps, batch, beam, _ = self.shape(name)
        return [steps] * (batch * beam)

    def sequences(self, name):
        lengths = self.lengths(name)
        return cudnn.SetSeqDataDescriptor(
            D(name), self.type, 4, self.shape(name), list(self.axes), len(lengths), lengths, None
        )

    def buffers(self):
        sizes = Out("weights"), Out("work"), Out("reserve") if self.trains else None
        return [self.descriptor(), cudnn.GetMultiHeadAttnBuffers(HANDLE, ATTENTION, *sizes)]

    def weight_place(self, kind="CUDNN_MH_ATTN_Q_WEIGHTS"):
        place = D("w"), Out("address")
        return [*self.buffers(), cudnn.GetMultiHeadAttnWeights(HANDLE, ATTENTION, kind, *WEIGHTS, *place)]

    def set_up(self):
        return [*self.buffers(), *map(self.sequences, "qkvo")]

    def windows(self):
        on_device = [Dev(f"{name}_lengths", ints=tuple(self.lengths(name))) for name in "qk"]
        return [0] * self.query_steps, [self.key_steps] * self.query_steps, *on_device

    def forward(self, step=-1, residuals=None):
        inputs = D("q"), Dev("x"), residuals, D("k"), Dev("hx"), D("v"), Dev("cx")
        scratch = SCRATCH if self.trains else (*SCRATCH[:2], 0, None)
        arguments = step, *self.windows(), *inputs, D("o"), Dev("y"), *WEIGHTS, *scratch
        return [*self.set_up(), cudnn.MultiHeadAttnForward(HANDLE, ATTENTION, *arguments)]

    def backward_data(self):
        inputs = D("q"), Dev("dx"), Dev("x"), D("k"), Dev("dhx"), Dev("hx"), D("v"), Dev("dcx"), Dev("cx")
        arguments = *self.windows(), D("o"), Dev("dy"), *inputs, *WEIGHTS, *SCRATCH
        return [*self.set_up(), cudnn.MultiHeadAttnBackwardData(HANDLE, ATTENTION, *arguments)]

    def backward_weights(self):
        inputs = D("q"), Dev("x"), D("k"), Dev("hx"), D("v"), Dev("cx"), D("o"), Dev("dy")
        arguments = ADD, *inputs, Val("weights"), Dev("weights"), Dev("y"), *SCRATCH
        return [*self.set_up(), cudnn.MultiHeadAttnBackwardWeights(HANDLE, ATTENTION, *arguments)]
