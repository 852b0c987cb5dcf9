"""Hugging Face's `Trainer` fine-tunes the last block of DistilGPT2, which it downloads."""

import tempfile

import torch
from transformers import GPT2LMHeadModel, Trainer, TrainingArguments

model = GPT2LMHeadModel.from_pretrained("distilbert/distilgpt2")
for name, parameter in model.named_parameters():
    parameter.requires_grad = ".h.5." in name
texts = [{"input_ids": tokens, "labels": tokens} for tokens in torch.randint(1000, (12, 8))]

with tempfile.TemporaryDirectory() as directory:
    arguments = TrainingArguments(
        directory,
        num_train_epochs=1,
        per_device_train_batch_size=1,
        logging_steps=2,
        save_strategy="no",
        report_to="none",
        disable_tqdm=True,
    )
    Trainer(model, arguments, train_dataset=texts).train()
