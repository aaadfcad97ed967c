"""Where the examples are, and texts for the one that classifies them."""

from pathlib import Path

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"


def write_texts(folder):
    """Returns the arguments with which lora.py trains on them, and scores them."""
    rows = [f"I lost card {n},card\nWill it rain on day {n}?,weather\n" for n in range(8)]
    (folder / "texts.csv").write_text("text,label\n" + "".join(rows))
    (folder / "labels.txt").write_text("card\nweather\n")
    return ["texts.csv", "labels.txt", "--test", "texts.csv"]
