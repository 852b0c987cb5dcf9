"""DistilGPT2, which it downloads, continues some prompts. Its KV cache grows with each token."""

from transformers import AutoTokenizer, GPT2LMHeadModel

tokenizer = AutoTokenizer.from_pretrained("distilbert/distilgpt2")
model = GPT2LMHeadModel.from_pretrained("distilbert/distilgpt2")

for prompt, length in [("The memory of a program", 8), ("Once upon a time", 32)]:
    inputs = tokenizer(prompt, return_tensors="pt")
    tokens = model.generate(**inputs, min_new_tokens=length, max_new_tokens=length)
    print(tokenizer.decode(tokens[0]))
