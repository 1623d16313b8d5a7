"""CUDA graphs. Python takes longer to launch a small batch's kernels than a GPU to run them."""

from collections.abc import Callable, Iterable

import torch

Work = Callable[..., None]


def replayed(work: Work, examples: list[torch.Tensor], state: Iterable[torch.Tensor]) -> Work:
    """`work`, for tensors shaped like the `examples`. On CUDA it is recorded once and replayed.

    Recording needs a rehearsal, whose effect on the `state` is undone.
    """
    if not examples[0].is_cuda:
        return work
    before = [(tensor, tensor.clone()) for tensor in state]
    graph, stream = torch.cuda.CUDAGraph(), torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream), torch.autograd.set_multithreading_enabled(False):
        work(*examples)
        with torch.cuda.graph(graph, stream=stream):
            work(*examples)
    for tensor, value in before:
        tensor.copy_(value)

    def replay(*inputs: torch.Tensor) -> None:
        for example, values in zip(examples, inputs, strict=True):
            example.copy_(values)
        graph.replay()

    return replay
