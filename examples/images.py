"""Fine-tunes a pretrained timm model on a folder of images, with a subfolder for each class.

All sites need the same subfolders, though some may be empty.
"""

import argparse
from pathlib import Path
from typing import Any

import covey
import timm
import torch
from timm.data.transforms_factory import create_transform
from torch.utils.data import DataLoader
from torchvision.datasets import ImageFolder

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folder", type=Path)
parser.add_argument("--model", default="resnet18.a1_in1k")
parser.add_argument("--size", type=int, default=224, help="the side to which images are resized")
parser.add_argument("--epochs", type=int, default=5)
parser.add_argument("--batch", type=int, default=32)
parser.add_argument("--out", default=f"model-{covey.rank()}.pt")
args = parser.parse_args()

torch.manual_seed(covey.rank())
device = torch.accelerator.current_accelerator(check_available=True) or "cpu"
images = ImageFolder(args.folder, allow_empty=True)
if len(images) < args.batch:
    parser.error(f"{args.folder} has {len(images)} images, too few for a batch of {args.batch}")
model = timm.create_model(args.model, pretrained=True, num_classes=len(images.classes)).to(device)
config: Any = model.pretrained_cfg
images.transform = create_transform(
    args.size, is_training=True, mean=config["mean"], std=config["std"]
)
loader = DataLoader(images, args.batch, shuffle=True, drop_last=True)

criterion = torch.nn.CrossEntropyLoss()
optimizer = torch.optim.AdamW(model.parameters(), lr=1e-3)
schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, args.epochs * len(loader))
worker = covey.attach(model, optimizer, samples=len(images))

batches = (batch for _ in range(args.epochs) for batch in loader)
for step, (inputs, labels) in enumerate(batches, 1):
    loss = criterion(model(inputs.to(device)), labels.to(device))
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    schedule.step()
    if step % len(loader) == 0:
        print(f"epoch {step // len(loader)}: loss {loss.item():.3f}")
        worker.log(loss=loss)
    if worker.stopped:
        break
worker.finish()
torch.save(model.state_dict(), args.out)
