"""Plays cases through the shim and a stand-in library that gives cuDNN's recorded answers."""

import ctypes as C
import mmap

from .memory import PretendedMemory
from .notation import API, Out
from .player import Crashed, Player, signature

HOOK = C.CFUNCTYPE(C.c_uint64, C.c_char_p, C.POINTER(C.c_uint64))
ARENA_BYTES = 1 << 28
NOT_RECORDED = 1001  # CUDNN_STATUS_NOT_INITIALIZED


class ReplayPlayer(Player):
    def __init__(self, helpers, version):
        super().__init__(helpers / "libcudnn_stand_in.so", helpers, PretendedMemory(helpers / "libcuda.so.1"))
        self.version = version
        self.major = version // (10000 if version >= 90000 else 1000)
        self.hook = HOOK(self.answer)
        self.library.set_stand_in_hook(self.hook)
        # Real memory: given the wrong label, a fused-ops setter reads a descriptor as a number.
        self.arena = mmap.mmap(-1, ARENA_BYTES, flags=mmap.MAP_PRIVATE)
        self.next_object = C.addressof(C.c_char.from_buffer(self.arena))
        self.verdict, self.current, self.error_text = {}, None, ""

    def replay(self, steps, verdict, announce):
        self.verdict, self.error_text = verdict, ""
        self.play(steps, announce)
        return verdict

    def run_step(self, index, step, values):
        self.current = index, step, values
        try:
            status = self.call(step.function, values)
        finally:
            self.current = None
        if self.verdict["outcome"] == "crash" and self.verdict["step"] == index:
            raise Crashed
        return status

    def answer(self, spelled, words):
        name = spelled.decode()
        if name == "cudnnGetVersion":
            return self.version
        if name == "cudnnGetLastErrorString":
            if words[0] and words[1]:
                text = self.error_text.encode()[: words[1] - 1] + b"\0"
                C.memmove(words[0], text, len(text))
            self.error_text = ""
            return 0
        values = words[: len(API.functions[name].params)]
        is_step = self.current is not None and self.current[1].function == name
        if self.current is not None and not (is_step and self.has_same_arguments(name, values)):
            return self.answer_question(name, values)
        status = self.answer_step(*self.current) if is_step else 0
        for (_, role, _), place in zip(signature(name), values, strict=True):
            if role == "object_created" and place and status == 0:
                self.next_object += 256
                C.c_uint64.from_address(place).value = self.next_object
        return status

    def has_same_arguments(self, name, values):
        """The shim's questions have outputs of their own."""
        given = zip(signature(name), values, self.current[2], strict=True)
        return all(ours == theirs for (_, role, _), ours, theirs in given if role == "output")

    def answer_step(self, index, step, values):
        for value, address in zip(step.args, values, strict=True):
            if isinstance(value, Out):
                written = bytes.fromhex(self.verdict.get("outputs", {}).get(f"{index}:{value.name}", ""))
                C.memmove(address, written.ljust(8, b"\0"), 8)
        status = self.verdict.get("statuses", {}).get(str(index), 0)
        if status and index == self.verdict.get("step"):
            self.error_text = self.verdict.get("says", "")
        return status

    def answer_question(self, name, values):
        status, *answers = self.verdict.get("answers", {}).get(self.question_key(name, values), [NOT_RECORDED])
        places = [at for (_, role, _), at in zip(signature(name), values, strict=True) if role == "output" and at]
        for place, answer in zip(places, answers, strict=False):
            C.memmove(place, bytes.fromhex(answer), len(answer) // 2)
        return status
