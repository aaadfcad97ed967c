"""Fills a folder with inputs for inference, and with what NumPy and Pillow make of them."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
from onnx import TensorProto, helper, numpy_helper
from PIL import Image, ImageOps


def cut(source: str, target: str, keep: float) -> None:
    whole = Path(source).read_bytes()
    Path(target).write_bytes(whole[: int(len(whole) * keep)])


def arrays() -> None:
    rows = np.arange(30, dtype=np.float32).reshape(5, 2, 3)
    np.save("plain.npy", rows)
    np.save("fortran.npy", np.asfortranarray(rows))
    np.save("big_endian.npy", np.asfortranarray(rows.astype(">f8")))
    np.save("half.npy", rows.astype(np.float16))
    np.save("whole.npy", rows.astype(np.int32))
    np.save("one_row.npy", rows[0])
    np.savez("stored.npz", anything=rows)
    np.savez_compressed("packed.npz", x=np.asfortranarray(rows), y=np.zeros(5))
    Path("raw.pb").write_bytes(numpy_helper.from_array(rows).SerializeToString())
    typed = helper.make_tensor("x", TensorProto.INT16, rows.shape, list(range(30)))
    Path("typed.pb").write_bytes(typed.SerializeToString())

    ids, mask = np.arange(6).reshape(3, 2), np.arange(3, dtype=np.float32)
    np.savez("pair.npz", mask=mask, ids=ids)
    np.savez("uneven.npz", mask=mask[:2], ids=ids)
    np.save("ids.npy", ids)
    np.save("mask.npy", mask)
    np.save("first.npy", ids)
    np.save("second.npy", mask)
    np.save("huge_value.npy", np.array([[2**40]]))
    np.save("pixels.npy", np.arange(24, dtype=np.uint8).reshape(1, 2, 4, 3))
    np.save("empty.npy", rows[:0])
    np.save("pickled.npy", np.array([[1], [2, 3]], dtype=object))
    for name in ("plain.npy", "packed.npz", "raw.pb"):
        cut(name, f"cut_{name}", 0.9)
    flipped = bytearray(Path("stored.npz").read_bytes())
    flipped[flipped.index(rows[4].tobytes())] ^= 1
    Path("flipped.npz").write_bytes(flipped)


def expect(name: str, picture: Image.Image) -> None:
    np.save(f"{name}.npy", np.asarray(picture.convert("RGB")))


def pictures() -> None:
    noise = np.random.default_rng(0).integers(0, 256, (37, 53, 3), dtype=np.uint8)
    photo = Image.fromarray(noise)
    photo.save("photo.png")
    photo.save("photo.JPG")
    photo.save("progressive.jpeg", progressive=True)
    photo.convert("CMYK").save("inks.jpg")
    for mode in ("L", "LA", "P", "1"):
        photo.convert(mode).save(f"mode_{mode}.png")
    photo.convert("L").save("grey.jpg")
    Image.fromarray(np.dstack([noise, noise[..., 0]])).save("alpha.png")
    for orientation in range(1, 9):
        exif = Image.Exif()
        exif[0x0112] = orientation
        photo.save(f"turned_{orientation}.jpg", exif=exif)
        photo.save(f"turned_{orientation}.png", exif=exif)
    for file in sorted(Path().iterdir()):
        if file.suffix.lower() in (".png", ".jpg", ".jpeg"):
            expect(file.name, ImageOps.exif_transpose(Image.open(file)))
    Image.fromarray(noise[..., 0].astype(np.uint16) * 257).save("deep.png")
    expect("deep.png", Image.fromarray(noise[..., 0]))
    for height, width in ((8, 11), (64, 64), (20, 90)):
        expect(f"{height}x{width}", photo.resize((width, height), Image.Resampling.BILINEAR))

    Path("album/b").mkdir(parents=True)
    Image.new("RGB", (4, 2), (255, 51, 0)).save("album/a.png")
    cut("photo.JPG", "album/b/cut.jpg", 0.7)
    cut("photo.png", "album/b/cut.png", 0.7)
    photo.save("album/c.PNG")
    for stray in (".DS_Store", "._a.png", "notes.txt"):
        Path("album", stray).write_text("stray")


def video() -> None:
    frames = np.repeat(np.arange(10, dtype=np.uint8) * 20, 8 * 8 * 3).tobytes()
    command = "ffmpeg -v error -f rawvideo -pix_fmt rgb24 -s 8x8 -r 5 -i - -c:v png clip.mkv"
    subprocess.run(command.split(), input=frames, check=True)
    cut("clip.mkv", "cut.mkv", 0.7)


if __name__ == "__main__":
    os.chdir(sys.argv[1])
    arrays()
    pictures()
    video()
