"""Names are matched, nothing is ignored in silence, and cells stay on their site."""

import unicodedata
from pathlib import Path

import numpy as np
import pytest
from making import answer, cross_entropy, notes_of, separable, write_model, write_table
from PIL import Image, ImageOps, PngImagePlugin
from running import lines_of

MLP = ("model.source=mlp", "model.hidden=[8]")
SITES = 'node=[{name="a",data="a.csv",launch="inline"},{name="b",data="b.csv",launch="inline"}]'


@pytest.mark.parametrize("axes", [(4, 4, 4), (4, 8, 3), (2, 3, 3), (8, 8, 2), (8, 8, 3), (3, 5)])
def test_data_of_the_models_shape_reaches_it_as_it_is(covey, axes):
    signature = f"(float[N,{','.join(map(str, axes))}] x) => (float[N,3] y)"
    write_model(signature + "{ f = Flatten(x) y = MatMul(f, w) }", w=(np.prod(axes), 3))
    x = np.random.default_rng(0).integers(256, size=(9, *axes), dtype="u1")
    np.savez("d.npz", x=x, y=np.arange(9) % 3)
    keys = ("model.source=m.onnx", "data.source=d.npz", "data.test=d.npz", "optimizer.rate=1e-12")
    wanted = cross_entropy(answer("m.onnx", x.astype("f") / 255), np.arange(9) % 3)
    assert covey.train(*keys).summary["loss"] == pytest.approx(wanted, rel=1e-4)


def test_a_request_without_prepare_is_taken_as_prepared(covey):
    write_table("a.csv", separable([0, 1]))
    covey.train(*MLP, "data.source=a.csv", "data.mean=5", "data.std=2")
    server = covey.serve("model.source=run")
    x = np.ones([1, *server.metadata["inputs"][0]["shape"][1:]], "f")
    np.testing.assert_allclose(server.ask(x)[0], answer("run/model.onnx", x), atol=1e-6)
    assert server.metadata["preparation"]["mean"] == [5]
    assert server.metadata["preparation"]["columns"] == list("pqrs")
    assert '"prepare": true' in server.process.errors


def test_unicode_forms_of_one_name_are_one_class_and_one_column(covey):
    for file, form in (("a.csv", "NFC"), ("b.csv", "NFD")):
        columns = separable([unicodedata.normalize(form, "café"), "tea"])
        write_table(file, {unicodedata.normalize(form, "âge"): columns.pop("p"), **columns})
    covey.train(*MLP, SITES)
    assert notes_of("run")["classes"] == ["café", "tea"]


@pytest.mark.parametrize("other", ["Ice tea", "ice  tea", "icetea", "ｉce tea"])
def test_names_that_only_look_alike_are_refused_with_both_owners(covey, other):
    write_table("a.csv", separable(["ice tea", "milk"]))
    write_table("b.csv", separable([other, "milk"]))
    errors = covey.train(*MLP, SITES, status=2).errors
    assert all(part in errors for part in ('node "a"', 'node "b"', "spell them alike"))


@pytest.mark.parametrize("header", ["age,age", "age,Age", "my age,myage"])
def test_a_repeated_column_is_refused(covey, header):
    Path("a.csv").write_text(f"{header},label\n" + "1,2,0\n3,4,1\n" * 9)
    assert "have one name" in covey.train(*MLP, "data.source=a.csv", status=2).errors


def test_a_label_that_is_spelt_like_a_heading_is_no_header(covey):
    Path("a.csv").write_text("u,v,outcome\n" + "1,2,Y\n3,4,N\n" * 9)
    assert "u, v, outcome" in covey.train(*MLP, "data.source=a.csv", status=2).errors
    Path("a.csv").write_text(",u,label\n" + "1,2,Y\n3,4,N\n" * 9)
    covey.train(*MLP, "data.source=a.csv")
    assert notes_of("run")["columns"] == ["u"]


def test_columns_have_the_order_of_the_training_data(covey):
    for file in ("a.csv", "b.csv"):
        write_table(file, separable([0, 1]))
    write_table("t.csv", dict(reversed(separable([0, 1]).items())))
    covey.train(*MLP, SITES, "data.test=t.csv")
    assert notes_of("run")["columns"] == list("pqrs")


def test_negative_labels_are_names_in_a_classification(covey):
    write_table("a.csv", separable([-1, 1]))
    assert '"classification"' in covey.train(*MLP, "data.source=a.csv", status=2).errors
    covey.train(*MLP, "data.source=a.csv", "data.task=classification")
    assert notes_of("run")["classes"] == ["-1", "1"]


@pytest.mark.parametrize("classes", [["b", "c", "d"], ["b", "c", "d", "e"]])
def test_a_heads_rows_follow_their_classes_names(covey, classes):
    write_table("a.csv", separable(["a", "b", "c"]))
    write_table("b.csv", separable(classes))
    covey.train(*MLP, "data.source=a.csv", out="old")
    keys = ("model.source=old", f"model.classes={len(classes)}", "optimizer.rate=1e-12")
    assert "by name" in covey.train(*keys, "data.source=b.csv").errors
    x = np.ones((1, 4, 1, 1), "f")
    np.testing.assert_allclose(
        answer("run/model.onnx", x)[0, :2], answer("old/model.onnx", x)[0, 1:], atol=1e-6
    )


@pytest.mark.parametrize(
    "source, key, word",
    [
        ("a.csv", "data.ignore=patient", "patient"),
        ("a.csv", "data.length=5", "data.length"),
        ("a.csv", "data.channels=bgr", "recoloured"),
        ("a.npz", "data.target=outcome", "data.target"),
    ],
)
def test_a_key_without_effect_earns_a_warning(covey, source, key, word):
    write_table("a.csv", separable([0, 1]))
    np.savez("a.npz", x=np.eye(20), y=np.arange(20) % 2)
    covey.train(*MLP, f"data.source={source}", key).says(f"warning: .*{word}")


@pytest.mark.parametrize(
    "content, secret",
    [
        ("u,label\nHIV,0\n", "HIV"),
        ("u,label\n1,0\n2,-4711\n", "4711"),
        ("u;label\n47,11;0\n2.5;1\n", "47,11"),
        ("Ann,4711\nBob,1\n", "4711"),
        ("u,label\n" + "1,0\n" * 30 + "1,HIV\n", "HIV"),
    ],
)
def test_a_sites_cell_is_shown_only_there(covey, content, secret):
    Path("a.csv").write_text(content)
    keys = [*MLP, "data.mean=0", 'node=[{name="a",launch="join"}]']
    job = covey.start("train", "--out", "run", keys=keys)
    node = covey.start("node", "--join", job.address, "--data", "a.csv")
    job.says("shown only on that node")
    node.says(secret)
    logs = "".join(file.read_text() for file in Path("run").glob("*.json*"))
    assert secret not in job.errors + logs


def test_pictures_keep_their_depth_and_are_turned_as_pillow_turns_them(covey):
    pixels = np.arange(64, dtype="u2").reshape(8, 8) * 61
    exif, profile, xmp = Image.Exif(), PngImagePlugin.PngInfo(), PngImagePlugin.PngInfo()
    exif[274] = 8
    profile.add_text(
        "Raw profile type exif", f"\nexif\n{len(exif.tobytes())}\n{exif.tobytes().hex()}"
    )
    xmp.add_itxt("XML:com.adobe.xmp", "<tiff:Orientation>3</tiff:Orientation>")
    Path("d").mkdir()
    for name, info in (("a", None), ("b", profile), ("c", xmp)):
        Image.fromarray(pixels).save(f"d/{name}.png", pnginfo=info)
    write_model("(float[2,1,8,8] x) => (float[2,1,8,8] y) { y = Identity(x) }")
    covey.infer("model.source=m.onnx", "infer.input=d")
    wanted = [ImageOps.exif_transpose(Image.open(f"d/{name}.png")) for name in "abc"]
    assert len({picture.tobytes() for picture in wanted}) == 3
    np.testing.assert_allclose(np.load("results/y.npy")[:, 0] * 65535, wanted, atol=0.01)
    assert [line["row"] for line in lines_of("results/items.jsonl")] == [0, 1, 2]


def test_an_array_overrides_an_inputs_default_and_a_spare_one_is_named(covey):
    write_model("(float[1,2] x, float[1,2] k) => (float[1,2] y) { y = Add(x, k) }", k=(1, 2))
    np.savez("d.npz", x=np.ones((1, 2), "f"), k=np.ones((1, 2), "f"), spare=1)
    covey.infer("model.source=m.onnx", "infer.input=d.npz").says("warning: .*spare")
    assert np.load("results/y.npy").tolist() == [[2, 2]]


def test_rows_of_pixels_are_not_resized_as_one_picture(covey):
    pixels = np.random.default_rng(0).integers(256, size=(20, 8, 8), dtype="u1")
    np.savez("d.npz", x=pixels, y=np.arange(20) % 2)
    covey.train("model.source=mlp", "data.source=d.npz")
    np.save("flat.npy", pixels.reshape(20, 64))
    assert (
        "uint8 [20, 64]" in covey.infer("model.source=run", "infer.input=flat.npy", status=2).errors
    )
    np.save("wide.npy", pixels.astype("i8"))
    assert "is not scaled" in covey.infer("model.source=run", "infer.input=wide.npy").errors
