"""Digits squeezed through two numbers: the map of the codes, and the way back."""

import digit_data

import veclearn as vl

train, test, labels, quick = digit_data.from_command_line()
model = vl.Autoencoder(2, epochs=20 if quick else None, random_state=0).fit(train, progress=True)
print(
    f"Unseen digits keep {vl.evaluate_restoration(model, test)['variance_kept']:.0%} of their "
    "variance."
)
vl.plot_map(model, test, labels).savefig("digits-map.png")
vl.plot_restorations(model, test).savefig("digits-restored.png")
