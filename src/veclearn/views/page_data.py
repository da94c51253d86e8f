"""A page's content as the JSON that its script reads."""

import io
from typing import Any

import numpy as np

from veclearn.data.images.pixels import to_image
from veclearn.data.tables import values
from veclearn.data.tables.agreement import SHOWN_CHARACTERS
from veclearn.data.write import FORMULA, PLAIN_NUMBER
from veclearn.progress import Callback, Progress
from veclearn.tasks.labels.spelling import GAPS
from veclearn.tasks.map.columns import PageColumn
from veclearn.tasks.map.content import MapContent
from veclearn.tasks.map.page import PageContent
from veclearn.views.packing import packed_array, packed_texts

THUMBNAIL_PIXELS = 6e7  # of all the thumbnails, which take about 10 MB
SIDES = (32, 320)  # the least and most pixels of a thumbnail
NO_NUMBER = -(2**31)  # a missing value among 32-bit integers, as in page/columns.js
_PICTURES_AT_ONCE = 1024


def page_data(shown: PageContent, report: Callback) -> dict[str, Any]:
    found, items, graph = shown.map, shown.map.items, shown.graph
    return {
        "title": items.source.name.replace("\\", "/").rpartition("/")[2] or "Map",
        "key": shown.key,
        "x": packed_array(found.places[:, 0], "float32"),
        "y": packed_array(found.places[:, 1], "float32"),
        "axes": found.axes,
        "names": packed_texts(values.as_text(found.names)),
        "numbered": items.names.dtype.is_integer(),
        "areWords": found.is_vocabulary,
        "neighbours": packed_array(found.neighbours[1], "uint32"),
        "columns": list(map(_column, shown.columns)),
        "mainText": shown.main_text,
        "colour": shown.colour,
        "usualColour": shown.usual_colour,
        "groups": shown.groups,
        "regions": [region._asdict() for region in shown.regions],
        "graph": {
            "starts": packed_array(graph.edges.indptr, "uint32"),
            "ends": packed_array(graph.edges.indices, "uint16"),
            "weights": packed_array(graph.edges.data, "uint8"),
            "nodes": packed_array(graph.nodes, "uint16"),
        },
        "labels": {
            "classes": shown.labels.classes,
            "codes": packed_array(shown.labels.codes, "int16"),
            "unplaced": shown.labels.unplaced,
            "gaps": sorted(set(GAPS) - {"-1"}),
        },
        "thumbnails": _thumbnails(found, report) if items.source.has_pictures else None,
        "formula": FORMULA,
        "number": PLAIN_NUMBER,
        "longestCell": SHOWN_CHARACTERS,
    }


def _column(column: PageColumn) -> dict[str, Any]:
    numbers, categories = None, column.categories
    if column.values is not None and column.decimals is None:
        numbers = packed_array(column.values, "float64")
    elif column.values is not None:
        whole = np.rint(column.values * 10.0 ** (column.decimals or 0))
        numbers = packed_array(np.nan_to_num(whole, nan=NO_NUMBER), "int32")
    return {
        "name": column.name,
        "header": column.header,
        "cells": None if column.cells is None else packed_texts(column.cells),
        "levels": categories.levels if categories else None,
        "codes": packed_array(categories.values, "int16") if categories else None,
        "values": numbers,
        "decimals": column.decimals or 0,
        "isDate": column.is_date,
    }


def _thumbnails(found: MapContent, report: Callback) -> dict[str, Any]:
    """JPEG files, one after another. Compressing them all removes their repeated headers."""
    n, files, starts = len(found.rows), io.BytesIO(), [0]
    side = int(np.clip((THUMBNAIL_PIXELS / n) ** 0.5, *SIDES))
    for start in range(0, n, _PICTURES_AT_ONCE):
        report(Progress("drawing thumbnails", start, n, "images"))
        rows = found.rows[start : start + _PICTURES_AT_ONCE]
        for pixels in found.items.source.pictures(rows, side) or []:
            image = to_image(pixels)
            image.save(files, "JPEG", quality=70 if max(image.size) > 64 else 88)
            starts.append(files.tell())
    return {
        "files": packed_array(np.frombuffer(files.getvalue(), np.uint8), "uint8"),
        "starts": packed_array(np.array(starts), "uint32"),
    }
