"""Digits recovered from noise, by a plain PyTorch denoising autoencoder and by ours."""

import digit_data
import matplotlib.pyplot as plt
import numpy as np
import torch
from torch import nn

import veclearn as vl

train, test, _, quick = digit_data.from_command_line()
steps = 100 if quick else 4000
batch_size = 24
torch.manual_seed(0)


def with_noise(images: torch.Tensor) -> torch.Tensor:
    """Turns the black to grey, and dims each pixel to a random share of up to a tenth.

    The noise is drawn afresh each time. A network that saw one pattern would learn it by heart.
    """
    shares = 0.1 * torch.rand_like(images)
    return (images + 0.25) * shares


def block(inputs: int, outputs: int) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, kernel_size=3, padding=1)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU())


# Pooling widens what a unit sees, so that it can tell a stroke from a speck.
network = nn.Sequential(
    nn.BatchNorm2d(1, momentum=None),  # scales the dim input up, by its spread in all batches
    # The encoder halves the image twice.
    block(1, 32),
    nn.MaxPool2d(2),
    block(32, 64),
    nn.MaxPool2d(2),
    block(64, 128),
    # The decoder doubles it twice, and ends in one channel of grey.
    nn.ConvTranspose2d(128, 64, kernel_size=2, stride=2),
    block(64, 64),
    nn.ConvTranspose2d(64, 32, kernel_size=2, stride=2),
    block(32, 32),
    nn.Conv2d(32, 1, kernel_size=1),
)
digits = torch.from_numpy(train).unsqueeze(1)  # (images, 1 channel, height, width)
optimiser = torch.optim.Adam(network.parameters(), lr=2e-3)
for _ in range(steps):  # noisy in, clean out
    chosen = torch.randint(len(digits), size=(batch_size,))
    clean = digits[chosen]
    loss = nn.functional.mse_loss(network(with_noise(clean)), clean)
    optimiser.zero_grad()
    loss.backward()
    optimiser.step()

# "multiplicative" is veclearn's name for the noise of with_noise.
model = vl.Denoiser("multiplicative", steps=steps, batch_size=batch_size, random_state=0)
model.fit(train, progress=True)

test = test[:1000]
noisy = with_noise(torch.from_numpy(test))
network.eval()  # the batch norms now use what they measured in training
with torch.no_grad():
    restored = network(noisy.unsqueeze(1)).squeeze(1)
shown = {
    "Clean": test,
    "Noisy, 8 times brighter": 8 * noisy.numpy(),
    "Plain PyTorch": restored.clamp(0, 1).numpy(),
    "veclearn": model.denoise(noisy.numpy()),
}
figure, panels = plt.subplots(4, figsize=(9, 5.4), layout="constrained")
for panel, (name, images) in zip(panels, shown.items(), strict=True):
    if name != "Clean":
        print(f"{name}: a squared error of {np.mean((images - test) ** 2):.4f} on unseen digits.")
    panel.imshow(np.hstack(images[:10]), cmap="gray", vmin=0, vmax=1)
    panel.set(title=name, xticks=[], yticks=[])
figure.savefig("denoised.png")
print("Wrote denoised.png.")
