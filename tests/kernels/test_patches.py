import pytest
import torch

from veclearn.kernels.patches import pooled_matches
from veclearn.networks.images import patches


@pytest.mark.parametrize(
    ("shape", "count"), [((28, 28, 1), 64), ((37, 70, 3), 40), ((3, 2, 5), 1)], ids=str
)
def test_the_kernel_matches_pytorch(shape, count, monkeypatch):
    calls = []

    def matcher(*arguments):
        calls.append(len(arguments[0]))
        return pooled_matches(*arguments)

    generator = torch.Generator().manual_seed(0)
    module = patches.Patches(shape, count, matcher)
    module.patterns.normal_(generator=generator)
    module.biases.normal_(generator=generator)
    images = torch.randn(5, *shape, generator=generator).permute(0, 3, 1, 2)
    twin = module(images)
    monkeypatch.setattr(patches, "MANY_PATCHES", 1)
    torch.testing.assert_close(module(images).square(), twin.square(), rtol=1e-4, atol=1e-5)
    assert module(images.requires_grad_()).requires_grad
    assert calls == [5] and twin.any()
