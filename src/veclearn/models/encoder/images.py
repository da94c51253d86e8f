"""A pretrained image model, with the preprocessing that its publisher gave it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self, cast

import numpy as np
from more_itertools import chunked
from PIL import Image

from veclearn import store
from veclearn.data.images import pixels as px
from veclearn.data.images.source import Images
from veclearn.data.source import Source
from veclearn.machine import Threads
from veclearn.models.encoder.architectures import image_transformer
from veclearn.models.encoder.folder import SAFETENSORS, Folder
from veclearn.models.encoder.inputs import Job, in_jobs
from veclearn.models.encoder.network import Machine, Network
from veclearn.neighbours import unit

IMAGES_ON_A_GPU = 32
_WITH_CLASS_TOKEN = ("dinov2", "dinov2_with_registers", "dinov3_vit", "vit", "deit")


@dataclass(frozen=True)
class Preprocessing:
    resize: list[int]  # to this shorter side, or to this height and width
    crop: list[int]  # the height and width that are then cut from the middle
    resample: int  # as Pillow numbers its filters
    scale: list[float]  # and then `shift`, for the red, green and blue bytes
    shift: list[float]

    @classmethod
    def from_folder(cls, folder: Folder) -> Self:
        if not folder.has("preprocessor_config.json"):
            raise folder.refusal("has no preprocessor_config.json", "Download all of it")
        settings = folder.settings("preprocessor_config.json")
        resize = _sides(settings["size"])
        crop = _sides(settings["crop_size"]) if settings.get("do_center_crop") else resize
        if len(crop) == 1 or "crop_pct" in settings or not settings.get("do_resize", True):
            raise folder.refusal("sizes its images in a way that veclearn does not follow")
        scale = settings.get("rescale_factor", 1 / 255) if settings.get("do_rescale", True) else 1
        mean, deviation = np.zeros(3), np.ones(3)
        if settings.get("do_normalize", True):
            mean, deviation = mean + settings["image_mean"], deviation * settings["image_std"]
        resample = settings.get("resample", Image.Resampling.BILINEAR.value)
        return cls(resize, crop, resample, list(scale / deviation), list(-mean / deviation))

    def cropped(self, pixels: np.ndarray, alpha: bool) -> np.ndarray:
        """Only the part that is kept is resized, so a long strip costs no more than a square."""
        image = Image.fromarray(px.as_rgb(pixels, alpha))
        size = np.array([image.height, image.width])
        resized = size * self.resize[0] // size.min() if len(self.resize) == 1 else self.resize
        first = np.maximum(np.subtract(resized, self.crop) // 2, 0)
        top, left = first * size / resized
        bottom, right = np.minimum((first + self.crop) * size / resized, size)
        height, width = self.crop
        return np.asarray(image.resize((width, height), self.resample, (left, top, right, bottom)))


def _sides(size: int | dict[str, int]) -> list[int]:
    if isinstance(size, int):
        return [size, size]
    return [size["shortest_edge"]] if size.get("shortest_edge") else [size["height"], size["width"]]


@dataclass(frozen=True)
class ImageNetwork:
    network: Network
    preprocessing: Preprocessing
    patch: int | None  # its side in pixels; None for a publisher's graph, which cuts its own

    @classmethod
    def from_folder(cls, folder: Folder) -> Self:
        weights, preprocessing = folder.choose_weights(), Preprocessing.from_folder(folder)
        if (family := folder.config.get("model_type")) not in _WITH_CLASS_TOKEN:
            raise folder.refusal(f"is a {family} model, which is not known to have a class token")
        if weights != SAFETENSORS:
            return cls(Network(np.fromfile(folder.path / weights, np.uint8)), preprocessing, None)
        transformer = image_transformer(folder.config, folder.tensors(), *preprocessing.crop)
        return cls(Network(transformer), preprocessing, folder.config.get("patch_size", 16))

    def inputs(self, images: Images, rows: Iterable[int], n_threads: int) -> Iterator[np.ndarray]:
        """Some items' pixels, as the network sees them."""
        steps, is_array = self.preprocessing, not images.has_image_files

        def cropped(pixels: np.ndarray, alpha: bool) -> np.ndarray:
            # An array cannot say that its last channel is opacity, but it has no other use here.
            return steps.cropped(pixels, alpha or (is_array and pixels.shape[2] in (2, 4)))

        return images.each_frame(cropped, rows, min(steps.resize), n_threads)

    def jobs(self, source: Source, machine: Machine) -> Iterator[Job]:
        images = cast(Images, source)
        images.require_sound()
        crops = self.inputs(images, range(images.count()), machine.n_threads)
        return ((job, None) for job in in_jobs(crops, self.network.on_gpu(machine)))

    def own_codes(self, outputs: np.ndarray) -> np.ndarray:
        return outputs[:, : outputs.shape[1] // 2]

    def outputs(self, inputs: Sequence[np.ndarray], machine: Machine) -> np.ndarray:
        """The class token beside the mean of the patches, each of length 1."""
        runner = self.network.runner(machine)

        def encode(batch: list[np.ndarray]) -> np.ndarray:
            states = runner.states(self._input(np.stack(batch)))
            return np.hstack([unit(states[:, 0]), unit(states[:, 1:].mean(axis=1))])

        with Threads(machine.n_threads) as threads:
            batches = chunked(inputs, IMAGES_ON_A_GPU if runner.on_gpu else 1)
            return np.concatenate(list(threads.map(encode, batches)))

    def _input(self, pixels: np.ndarray) -> np.ndarray:
        steps = self.preprocessing
        values = pixels * np.array(steps.scale, np.float32) + np.array(steps.shift, np.float32)
        if self.patch is None:
            return values.transpose(0, 3, 1, 2)
        side = self.patch
        rows, columns = values.shape[1] // side, values.shape[2] // side
        grid = values[:, : rows * side, : columns * side].reshape(-1, rows, side, columns, side, 3)
        return grid.transpose(0, 1, 3, 2, 4, 5).reshape(len(values), rows * columns, -1)

    def to_saved(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        shape, weights = self.network.to_saved()
        steps = self.preprocessing
        meta = {
            "network": shape,
            "patch": self.patch,
            "resize": steps.resize,
            "crop": steps.crop,
            "resample": steps.resample,
            "scale": steps.scale,
            "shift": steps.shift,
        }
        return meta, store.prefixed("network", weights)

    @classmethod
    def from_saved(cls, meta: dict[str, Any], arrays: dict[str, np.ndarray]) -> Self:
        network = Network.from_saved(meta["network"], store.part("network", arrays))
        steps = [meta[name] for name in ("resize", "crop", "resample", "scale", "shift")]
        return cls(network, Preprocessing(*steps), meta["patch"])
