"""Digits recovered from multiplicative noise, which is drawn afresh for every batch."""

import digit_data

import veclearn as vl

train, test, _, quick = digit_data.from_command_line()
model = vl.Denoiser("multiplicative", steps=100 if quick else 4000, batch_size=24, random_state=0)
scores = vl.evaluate_denoiser(model.fit(train, progress=True), test)
print(
    f"Unseen digits gain {scores['psnr'] - scores['noisy_psnr']:.0f} dB; MSE {scores['mse']:.4f}."
)
vl.plot_denoising(model, test[:4]).savefig("digits-denoised.png")
