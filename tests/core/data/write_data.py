"""Fills a folder with training data, as NumPy and Pillow save it."""

import os
import sys
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

# Four pictures of 3 x 2 x 4, whose bytes count up from zero.
PIXELS = np.arange(96, dtype=np.uint8).reshape(4, 3, 2, 4)
FLOATS = PIXELS.astype(np.float32) / 255
LABELS = np.array([2, 0, 1, 2])


def made(name: str) -> Path:
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    return Path(name)


def cut(file: str) -> None:
    Path(file).write_bytes(Path(file).read_bytes()[:-30])


def loose(folder: str, x: Any, y: Any = LABELS) -> None:
    np.save(made(f"{folder}/x.npy"), x)
    np.save(f"{folder}/y.npy", y)


def arrays() -> None:
    loose("plain", FLOATS)
    loose("fortran", np.asfortranarray(FLOATS), np.asfortranarray(np.eye(3)[LABELS]))
    loose("big_endian", FLOATS.astype(">f4"), LABELS.astype(">i4"))
    loose("float64", FLOATS.astype(np.float64), LABELS.astype(np.float64))
    loose("uint8", PIXELS, LABELS.astype(np.uint8).reshape(4, 1))
    loose("channels_last", PIXELS.transpose(0, 2, 3, 1).copy())
    loose("one_hot", FLOATS, np.eye(3, dtype=bool)[LABELS])
    np.savez("stored.npz", X=FLOATS, Y=LABELS, notes=np.array([{}]))
    np.savez_compressed("packed.npz", x=np.asfortranarray(PIXELS), y=LABELS)
    np.savez("keras.npz", x_train=PIXELS[1:3], y_train=[0, 1], x_test=PIXELS[:1], y_test=[2])
    np.savez("measures.npz", x=FLOATS, y=np.arange(8).reshape(4, 2) / 4)


def bad_arrays() -> None:
    loose("cut", FLOATS)
    cut("cut/x.npy")
    np.savez_compressed("cut.npz", x=FLOATS, y=LABELS)
    cut("cut.npz")
    loose("pickled", np.array([[1], [2, 3], [], []], dtype=object))
    loose("terabytes", FLOATS)
    with open("terabytes/x.npy", "wb") as file:
        header = {"descr": "<f4", "fortran_order": True, "shape": (4, 10**6, 10**6)}
        np.lib.format.write_array_header_1_0(file, header)
    loose("nan", np.where(PIXELS == 50, np.nan, FLOATS))
    loose("negative", FLOATS, [0, 1, -1, 1])
    loose("vast_label", FLOATS, [0, 2**40, 1, 1])
    loose("two_hot", FLOATS, [[1, 0], [1, 1], [0, 1], [0, 1]])
    loose("uneven", FLOATS, LABELS[:3])
    np.savez("misnamed.npz", a=FLOATS, b=LABELS)


def pictures() -> None:
    """Every picture in `forms` shows the same thing: dark on the left and light on the right."""
    grey = np.repeat(np.repeat(np.array([[51, 204]], dtype=np.uint8), 8, 1), 8, 0)
    photo = Image.fromarray(grey).convert("RGB")
    photo.save(made("forms/cat/plain.png"))
    photo.save("forms/cat/UPPER.JPG", quality=100)
    photo.save("forms/cat/progressive.jpeg", quality=100, progressive=True)
    photo.convert("L").save(made("forms/cat/nested/grey.png"))
    photo.convert("RGBA").save(made("forms/Dog/alpha.PNG"))
    Image.fromarray(grey.astype(np.uint16) * 257).save("forms/Dog/deep.png")
    exif = Image.Exif()
    exif[0x0112] = 6
    photo.rotate(90, expand=True).save("forms/Dog/turned.jpg", quality=100, exif=exif)
    photo.resize((16, 30), Image.Resampling.NEAREST).save("forms/Dog/tall.png")
    for stray in (".DS_Store", "cat/.DS_Store", "cat/._plain.png", "Dog/Thumbs.db", "labels.csv"):
        Path("forms", stray).write_text("stray")
    photo.save(made("forms/.ipynb_checkpoints/plain.png"))

    for name in ("train/bus/1.png", "train/train/1.png", "val/car/1.png"):
        photo.save(made(f"parts/{name}"))
    for name in ("cut_png/a/1.png", "cut_jpeg/a/1.jpg", "bitmap/a/1.bmp", "unfiled/a/1.png"):
        photo.save(made(name))
    cut("cut_png/a/1.png")
    cut("cut_jpeg/a/1.jpg")
    photo.save("unfiled/2.png")


if __name__ == "__main__":
    os.chdir(sys.argv[1])
    arrays()
    bad_arrays()
    pictures()
