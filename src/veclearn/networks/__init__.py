"""All the PyTorch: small modules, their losses, and one training loop."""

from importlib.util import find_spec

from veclearn.errors import MissingExtraError

if find_spec("torch") is None:
    raise MissingExtraError(
        "This needs PyTorch. Install veclearn with its extra: `pip install 'veclearn[torch]'`."
    )
