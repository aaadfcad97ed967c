"""Trains a text classifier with LoRA and Hugging Face's Trainer, and saves its adapter.

Only the adapters and the head travel between sites. The pretrained model stays where it is.
"""

import argparse
import csv
from pathlib import Path
from typing import Any

import covey
import peft
import torch
import transformers

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data", type=Path, help="a CSV file with the columns text and label")
parser.add_argument("labels", type=Path, help="all sites' labels, one on each line")
parser.add_argument("--test", type=Path, help="a CSV file on which to score the final model")
parser.add_argument("--model", default="sentence-transformers/all-MiniLM-L6-v2")
parser.add_argument("--steps", type=int, default=500)
parser.add_argument("--batch", type=int, default=16)
parser.add_argument("--rate", type=float, default=3e-3)
parser.add_argument("--seed", type=int, default=0)
parser.add_argument("--out", default=f"adapter-{covey.rank()}")
args = parser.parse_args()

labels = args.labels.read_text(encoding="utf-8-sig").splitlines()
tokenizer = transformers.AutoTokenizer.from_pretrained(args.model)


def read(file: Path) -> Any:
    with file.open(newline="", encoding="utf-8-sig") as lines:
        rows = list(csv.DictReader(lines))
    if unknown := {row["label"] for row in rows} - set(labels):
        parser.error(f"{file} has the label {min(unknown)!r}, which is not in {args.labels}")
    return [
        {**tokenizer(row["text"], truncation=True), "label": labels.index(row["label"])}
        for row in rows
    ]


def score(result: Any) -> dict[str, float]:
    return {"accuracy": (result.predictions.argmax(-1) == result.label_ids).mean()}


train_set, test_set = read(args.data), read(args.test) if args.test else None

transformers.set_seed(args.seed)
base = transformers.AutoModelForSequenceClassification.from_pretrained(
    args.model, id2label=dict(enumerate(labels))
)
lora = peft.LoraConfig(task_type="SEQ_CLS", target_modules="all-linear", r=8, lora_alpha=16)

trainer = transformers.Trainer(
    peft.get_peft_model(base, lora),
    transformers.TrainingArguments(
        args.out,
        max_steps=args.steps,
        per_device_train_batch_size=args.batch,
        learning_rate=args.rate,
        warmup_steps=args.steps // 10,
        train_sampling_strategy="group_by_length",
        logging_steps=10,
        save_strategy="no",
        disable_tqdm=True,
        use_cpu=not torch.accelerator.is_available(),  # Or torchrun's processes would not meet.
        seed=args.seed + covey.rank(),
    ),
    train_dataset=train_set,
    processing_class=tokenizer,
    compute_metrics=score,
    callbacks=[covey.huggingface.Callback()],
)
trainer.train()
trainer.save_model()
if test_set:
    trainer.save_metrics("test", trainer.evaluate(test_set))
