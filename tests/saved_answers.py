"""The questions whose answers are kept beside each saved model in fixtures/."""

from pathlib import Path

import numpy as np
import samples

import veclearn as vl

FIXTURES = Path(__file__).parent / "fixtures"
TEXTS = ["cat dog", "a snow leopard saw hammers"]


def answer(model):
    if isinstance(model, vl.Index):
        queries = [*TEXTS, "48213", "诸葛亮"] if model.reads == "texts" else "T007"
        return model.similar(queries, 3).select("^(similarity|distance)$").to_numpy()[:, 0]
    if isinstance(model, vl.FewLabelClassifier):
        items = np.eye(4) if model.model is None else TEXTS
        return np.column_stack([model.predict_proba(items), model.unfamiliar(items)])
    if isinstance(model, vl.WordVectors) and "邵蕴" in model:
        return model.embed(["邵蕴道：看見老師和尚", "Snow Leopard 茨威格娃今天下雨"])
    if isinstance(model, vl.WordVectors) and model.sketch:
        return model.sketch.ceilings(np.linspace(-1, 2, model.dim) / model.dim**0.5)
    if isinstance(model, vl.WordVectors):
        return model.embed(TEXTS)
    if model.kind == "lm":
        return [chance for _, chance in model.predict("cat dog")]
    if model.kind == "encoder" and model.reads == "images":
        return model.set_params(device="cpu").transform(np.arange(512.0).reshape(2, 16, 16) / 512)
    if model.kind == "encoder":
        return model.set_params(device="cpu").transform([*TEXTS, "a cat saw a dog. " * 30])
    if hasattr(model, "vectors_"):
        return model.transform(TEXTS)
    if model.kind == "denoiser" and model.defects():
        return model.denoise(samples.striped_stack(seed=1))[:, ::12].mean(axis=2)
    if model.kind == "denoiser":
        return model.denoise(np.arange(400.0).reshape(20, 20) % 7)
    data = {
        "table": FIXTURES / "orchard.csv",
        "array": np.eye(4),
        "images": np.arange(512.0).reshape(2, 16, 16) / 512,
    }[model.features_.kind]
    codes = model.transform(data)
    if not hasattr(model, "decode_rows"):
        return codes
    return np.column_stack([codes, model.decode_rows(codes)[:, :4]])
