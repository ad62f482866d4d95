"""Trains a few steps on a TRL export, and shows which tokens the loss covers.

    pip install trl
    python scripts/check_loss_mask.py data.jsonl

It exits with an error unless each row's covered tokens are exactly its one teacher's turn.
"""

import sys
import tempfile

from datasets import load_dataset
from trl import SFTConfig, SFTTrainer

rows = load_dataset("json", data_files=sys.argv[1], split="train")
settings = SFTConfig(
    output_dir=tempfile.mkdtemp(),
    max_length=None,  # The default cuts rows from the end, where the teacher's turn is.
    max_steps=3,
    per_device_train_batch_size=1,
    logging_steps=1,
    use_cpu=True,
    bf16=False,
    save_strategy="no",
    report_to="none",
)
trainer = SFTTrainer("HuggingFaceTB/SmolLM2-135M-Instruct", args=settings, train_dataset=rows)
tokenizer = trainer.processing_class

for row, encoded in zip(rows, trainer.train_dataset, strict=True):
    labels = trainer.data_collator([encoded])["labels"][0]
    covered = labels[labels != -100]
    assert tokenizer.decode(covered).strip() == row["completion"][0]["content"] + tokenizer.eos_token
    print(f"{len(row['prompt'])} earlier messages, {len(labels)} tokens, loss on {len(covered)}: the teacher's turn")

trainer.train()
