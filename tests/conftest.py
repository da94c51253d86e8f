import json

import pytest
import samples
import tiny_models
from hypothesis import settings

import veclearn as vl
from veclearn import cli as command_line

settings.register_profile("quick", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


class Cli:
    def __init__(self, capsys):
        self.capsys = capsys

    def run(self, *words):
        self.capsys.readouterr()
        status = command_line.run(list(map(str, words)))
        self.out, self.err = self.capsys.readouterr()
        return status

    def __call__(self, *words):
        assert self.run(*words) == 0, self.err
        return self.out

    def json(self, *words):
        return json.loads(self(*words, "--json"))

    def fails(self, *words):
        """The command's one line of error."""
        assert self.run(*words) != 0
        last = self.err.splitlines()[-1]
        assert last.startswith("error: ")
        return last


@pytest.fixture
def cli(capsys):
    return Cli(capsys)


@pytest.fixture(scope="session")
def words():
    return vl.Word2Vec(16, epochs=5, random_state=0).fit(samples.topic_texts()[0])


@pytest.fixture(scope="session")
def denoiser():
    return vl.Denoiser("gaussian:10-40", steps=200, batch_size=4, random_state=0).fit(
        samples.scenes(16)
    )


@pytest.fixture
def orchard_csv():
    samples.orchard().write_csv("orchard.csv")
    return "orchard.csv"


@pytest.fixture(scope="session")
def tiny_folders(tmp_path_factory):
    root = tmp_path_factory.mktemp("pretrained")
    texts = {name: tiny_models.text_model(root / name) for name in ("english", "multilingual")}
    return texts | {"images": tiny_models.image_model(root / "images")}


@pytest.fixture
def tiny_defaults(tiny_folders, monkeypatch):
    """The encoder starts from tiny models, and downloads nothing."""
    for name, folder in tiny_folders.items():
        monkeypatch.setattr(f"veclearn.models.encoder.choice.{name.upper()}", folder)
