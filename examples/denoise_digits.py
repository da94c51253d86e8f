"""Digits recovered from noise, by a plain PyTorch denoising autoencoder and by ours."""

import digit_data
import matplotlib.pyplot as plt
import numpy as np
import torch
from torch import nn

import veclearn as vl

train, test, _, quick = digit_data.from_command_line()
steps, batch_size = 100 if quick else 4000, 24
torch.manual_seed(0)


def with_noise(images: torch.Tensor) -> torch.Tensor:
    """Drawn afresh each time. A network that saw one pattern of noise would learn it by heart."""
    return (images + 0.25) * 0.1 * torch.rand_like(images)


def block(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, 3, padding=1), nn.BatchNorm2d(outputs), nn.ReLU()
    )


# Pooling widens what a unit sees, so that it can tell a stroke from a speck.
network = nn.Sequential(
    nn.BatchNorm2d(1, momentum=None),  # which scales the dim input up
    *(block(1, 32), nn.MaxPool2d(2), block(32, 64), nn.MaxPool2d(2), block(64, 128)),
    *(nn.ConvTranspose2d(128, 64, 2, stride=2), block(64, 64)),
    *(nn.ConvTranspose2d(64, 32, 2, stride=2), block(32, 32), nn.Conv2d(32, 1, 1)),
)
optimiser = torch.optim.Adam(network.parameters(), 2e-3)
for _ in range(steps):  # noisy in, clean out
    clean = torch.from_numpy(train)[torch.randint(len(train), (batch_size,)), None]
    optimiser.zero_grad()
    nn.functional.mse_loss(network(with_noise(clean)), clean).backward()
    optimiser.step()

model = vl.Denoiser("multiplicative", steps=steps, batch_size=batch_size, random_state=0)
model.fit(train, progress=True)

test = test[:1000]
noisy = with_noise(torch.from_numpy(test))
with torch.no_grad():
    plain = network.eval()(noisy[:, None])[:, 0].clamp(0, 1).numpy()
shown = {
    "Clean": test,
    "Noisy, 8 times brighter": 8 * noisy.numpy(),
    "Plain PyTorch": plain,
    "veclearn": model.denoise(noisy.numpy()),
}
figure, panels = plt.subplots(4, figsize=(9, 5.4), layout="constrained")
for panel, (name, images) in zip(panels, shown.items(), strict=True):
    if name != "Clean":
        print(f"{name}: a squared error of {np.mean((images - test) ** 2):.4f} on unseen digits.")
    panel.imshow(np.hstack(images[:10]), cmap="gray", vmin=0, vmax=1)
    panel.set(title=name, xticks=[], yticks=[])
figure.savefig("denoised.png")
