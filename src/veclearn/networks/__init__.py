"""All the PyTorch: small modules, their losses, and one training loop."""

from importlib.util import find_spec

from veclearn.errors import missing_extra

if find_spec("torch") is None:
    raise missing_extra("This needs PyTorch", "torch")
