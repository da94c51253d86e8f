"""The demo's commands, its data, and what it does without a model or an extra."""

import shlex
from pathlib import Path

import click
import polars as pl
import pytest

from veclearn.cli import demo, demo_data
from veclearn.cli.app import app

ENCODER, _, WINES, *_ = demo.TOUR


def test_every_command_of_the_tour_parses():
    for script in demo.TOUR.values():
        for line in script.strip().splitlines():
            command, words = app, shlex.split(line)
            while isinstance(command, click.Group):
                command = command.commands[words.pop(0)]
            command.make_context(command.name, words).close()


def test_the_encoder_and_the_wines_run_and_the_planted_faults_are_found(
    cli, monkeypatch, tiny_defaults
):
    monkeypatch.setattr(demo, "TOUR", {title: demo.TOUR[title] for title in (ENCODER, WINES)})
    monkeypatch.setattr(demo_data, "PACKAGES", {"tarfile": "tarfile", "turtle": "turtle"})
    printed = cli("demo", "-o", "out")
    assert "Skipped" not in printed
    assert '<iframe src="docstrings.html"' in Path("out/index.html").read_text("utf-8")
    assert set(pl.read_csv("out/packages.csv")["label"]) == {"tarfile", "turtle"}
    assert "1 of 179 items stand far out" in cli.err and "Filled 5 of 5" in cli.err
    assert pl.read_csv("out/twice.csv")["item"].to_list() == [20, 178]


def without_the_extra(monkeypatch):
    monkeypatch.setattr("veclearn.models.encoder.model._EXTRA", ["no_such_package"])


def without_a_network(monkeypatch):
    def refuse(*arguments, **options):
        raise ConnectionError

    monkeypatch.setattr("huggingface_hub.try_to_load_from_cache", lambda *_, **__: None)
    monkeypatch.setattr("huggingface_hub.model_info", refuse)


@pytest.mark.parametrize(
    ("deprive", "cause"),
    [(without_the_extra, "veclearn[encoder]"), (without_a_network, "hub cannot be reached")],
)
def test_a_section_that_cannot_run_is_named_and_the_next_runs(
    cli, monkeypatch, orchard_csv, deprive, cause
):
    def write_data(folder):
        rows = {"function": ["a", "b"], "text": ["Open the file.", "Close the file."]}
        pl.DataFrame(rows).write_csv(folder / "docstrings.csv")

    next_section = {"Trees": f"fit pca {shlex.quote(str(Path(orchard_csv).resolve()))} -o trees"}
    monkeypatch.setattr(demo, "TOUR", {ENCODER: demo.TOUR[ENCODER]} | next_section)
    monkeypatch.setattr(demo_data, "write_data", write_data)
    deprive(monkeypatch)
    summary = cli("demo", "-o", "out").splitlines()[-2]
    assert ENCODER in summary and cause in summary
    assert cause in Path("out/index.html").read_text("utf-8") and Path("out/trees").exists()
