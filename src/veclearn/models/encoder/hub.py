"""From a pretrained model's name to a folder of its files, which are downloaded once."""

import os
import re
from collections.abc import Sequence
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

import huggingface_hub as hub
from huggingface_hub import errors

from veclearn.errors import DownloadError, InputError
from veclearn.models.encoder.folder import Folder
from veclearn.paths import PathLike
from veclearn.progress import Callback, Progress, remark

_NAME = re.compile(r"(?P<name>\w[\w.-]*(?:/\w[\w.-]*)?)(?:@(?P<revision>[\w./-]+))?")
# All that is fetched beside the weights: no code, and no pickles.
_SETTINGS = (
    "config.json",
    "config_sentence_transformers.json",
    "modules.json",
    "preprocessor_config.json",
    "sentence_bert_config.json",
    "tokenizer.json",
    "tokenizer_config.json",
    "README.md",
    "[0-9]_*/config.json",
    "[0-9]_*/model.safetensors",
)


def find_folder(start_from: PathLike, report: Callback) -> Folder:
    """`start_from` is a folder, or a name on the Hugging Face hub, perhaps with @revision."""
    if os.path.isdir(start_from):
        return Folder(Path(start_from), Path(start_from).resolve().name)
    found = _NAME.fullmatch(start_from) if isinstance(start_from, str) else None
    if os.path.exists(start_from) or not found or _is_meant_as_a_path(found):
        raise InputError(
            f"{start_from} is neither a folder nor a model's name. Give --from a folder with "
            "config.json and model.safetensors, or a name on the hub as OWNER/NAME@main."
        )
    name, revision = found["name"], found["revision"]
    cached = _cached(name, revision)
    # Other libraries fetch only some of a model's files, and leave no sign of what is missing.
    if cached and (cached.reads == "images" or cached.has("modules.json")):
        return cached
    try:
        return _downloaded(name, revision, report)
    except InputError:
        raise
    except Exception as error:  # the hub passes on the errors of whichever HTTP library it uses
        if cached and not revision:
            remark(report, f"The hub cannot be asked for {name}'s pooling, so the mean is taken.")
            return cached
        raise DownloadError(
            f"Cannot download {name}: {_cause(error)}. Where the network reaches it, run "
            f"`hf download {name}{f' --revision {revision}' if revision else ''} --local-dir "
            "FOLDER`, bring that folder, and give it with --from FOLDER."
        ) from error


def _is_meant_as_a_path(found: re.Match[str]) -> bool:
    """A mistyped path is not sent to the hub."""
    name = found["name"]
    looks_so = os.path.isdir(os.path.dirname(name)) or name.endswith((".safetensors", ".onnx"))
    return looks_so and not found["revision"]


def _cause(error: Exception) -> str:
    if isinstance(error, errors.GatedRepoError):
        return "its publisher asks you to accept its terms and log in with `hf auth login`"
    if isinstance(error, errors.HfHubHTTPError):
        if error.response.status_code in (401, 403, 404):
            return "the hub offers no such model or revision, so check its spelling, as OWNER/NAME"
        return f"the hub answered with status {error.response.status_code}"
    if isinstance(error, OSError) and error.filename:
        return f"{error.strerror} at {error.filename}"
    return "the hub cannot be reached"


def _cached(name: str, revision: str | None) -> Folder | None:
    config = hub.try_to_load_from_cache(name, "config.json", revision=revision)
    if not isinstance(config, str):
        return None
    folder = _snapshot(name, config)
    return folder if folder.is_whole() else None


def _snapshot(name: str, config: str) -> Folder:
    path = Path(config).parent
    return Folder(path, name, revision=path.name)


def _downloaded(name: str, revision: str | None, report: Callback) -> Folder:
    # Without a timeout, a firewall that drops packets would be waited for without end.
    listing = hub.model_info(name, revision=revision, timeout=hub.constants.HF_HUB_ETAG_TIMEOUT)
    files = [file.rfilename for file in listing.siblings or []]
    if "config.json" not in files:
        raise InputError(f"{name} has no config.json, so it is no transformer. Choose another.")
    bar = _bar(name, report)
    paths = {
        file: hub.hf_hub_download(name, file, revision=revision, tqdm_class=bar)
        for file in files
        if _is_among(file, _SETTINGS)
    }
    folder = _snapshot(name, paths["config.json"])
    weights = folder.choose_weights(files)
    plan = hub.hf_hub_download(name, weights, revision=revision, dry_run=True)
    if plan.will_download:
        size = f"{(plan.file_size or 0) / 1e6:,.0f} MB"
        remark(report, f"Downloading {name}, {size}, once. Nothing of yours is sent.")
    hub.hf_hub_download(name, weights, revision=revision, tqdm_class=bar)
    return folder


def _is_among(file: str, patterns: Sequence[str]) -> bool:
    return any(fnmatch(file, pattern) for pattern in patterns)


def _bar(name: str, report: Callback) -> Any:
    """A class of progress bar that prints nothing, and tells `report`."""

    class Bar(hub.utils.tqdm):
        def __init__(self, *arguments: Any, **options: Any) -> None:
            super().__init__(*arguments, **(options | {"disable": True}))

        def update(self, n: float | None = 1) -> None:
            self.n += n or 0
            report(Progress(f"downloading {name}", self.n / 1e6, (self.total or 0) / 1e6, "MB"))

    return Bar
