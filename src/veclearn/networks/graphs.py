"""CUDA graphs, for work of many short kernels: launching them takes longer than running them."""

import gc
from collections.abc import Callable

import torch


class Replayer:
    """Does the same `work` a few times, and from then on replays the kernels that it launched.

    So `work` must keep to tensors that stay where they are, and never wait for the device.
    The first calls compile kernels and allocate state, which a graph cannot hold.
    """

    def __init__(self, device: torch.device, warm_ups: int) -> None:
        self.device = device
        self.warm_ups = warm_ups
        self.graph: torch.cuda.CUDAGraph | None = None
        self.stream = torch.cuda.Stream(device)  # the default stream cannot be captured

    def __call__(self, work: Callable[[], None]) -> None:
        with torch.cuda.device(self.device):
            if self.warm_ups:
                self.warm_ups -= 1
                self._warm_up(work)
                return
            if self.graph is None:
                self.graph = self._capture(work)
            self.graph.replay()

    def _warm_up(self, work: Callable[[], None]) -> None:
        self.stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self.stream):
            work()
        torch.cuda.current_stream().wait_stream(self.stream)

    def _capture(self, work: Callable[[], None]) -> torch.cuda.CUDAGraph:
        graph = torch.cuda.CUDAGraph()
        was_collecting = gc.isenabled()
        gc.disable()  # freeing an earlier fit's graph would spoil the capture
        try:
            # "thread_local" lets the program's other threads go on using the card.
            with torch.cuda.graph(graph, stream=self.stream, capture_error_mode="thread_local"):
                work()
        finally:
            if was_collecting:
                gc.enable()
        return graph
