"""Writes a Llama with random weights and a tokenizer whose words are easy to search for."""

import json

import numpy
from safetensors.numpy import save_file
from tokenizers import Tokenizer, models, pre_tokenizers

LAYERS, HIDDEN, HEADS, KV_HEADS, INNER, VOCABULARY = 4, 512, 8, 2, 1536, 320
KV_WIDTH = HIDDEN // HEADS * KV_HEADS
KV_BYTES_PER_TOKEN = LAYERS * 2 * KV_WIDTH * 4

CONFIG = {
    "architectures": ["LlamaForCausalLM"],
    "model_type": "llama",
    "hidden_act": "silu",
    "hidden_size": HIDDEN,
    "intermediate_size": INNER,
    "num_hidden_layers": LAYERS,
    "num_attention_heads": HEADS,
    "num_key_value_heads": KV_HEADS,
    "vocab_size": VOCABULARY,
    "max_position_embeddings": 512,
    "rms_norm_eps": 1e-5,
    "tie_word_embeddings": False,
    "eos_token_id": VOCABULARY - 1,
    "dtype": "float32",
}

MATRICES = {
    "self_attn.q_proj": (HIDDEN, HIDDEN),
    "self_attn.k_proj": (KV_WIDTH, HIDDEN),
    "self_attn.v_proj": (KV_WIDTH, HIDDEN),
    "self_attn.o_proj": (HIDDEN, HIDDEN),
    "mlp.gate_proj": (INNER, HIDDEN),
    "mlp.up_proj": (INNER, HIDDEN),
    "mlp.down_proj": (HIDDEN, INNER),
}


def weights():
    random = numpy.random.default_rng(0)
    shapes = {"model.embed_tokens": (VOCABULARY, HIDDEN), "lm_head": (VOCABULARY, HIDDEN)}
    norms = ["model.norm"]
    for layer in (f"model.layers.{number}" for number in range(LAYERS)):
        shapes |= {f"{layer}.{name}": shape for name, shape in MATRICES.items()}
        norms += [f"{layer}.input_layernorm", f"{layer}.post_attention_layernorm"]
    values = {name: random.standard_normal(shape, "f") / 16 for name, shape in shapes.items()}
    values |= {name: numpy.ones(HIDDEN, "f") for name in norms}
    values["lm_head"][-1] = 0  # A greedy reply never ends by itself.
    return {f"{name}.weight": value for name, value in values.items()}


def word(id):
    return f"secret{id}"


def tokenizer():
    words = {word(id): id for id in range(VOCABULARY - 1)} | {"<end>": VOCABULARY - 1}
    result = Tokenizer(models.WordLevel(words, word(0)))
    result.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    result.add_special_tokens(["<end>"])
    return result


def write(directory):
    directory.mkdir(parents=True, exist_ok=True)
    (directory / "config.json").write_text(json.dumps(CONFIG))
    save_file(weights(), directory / "model.safetensors", metadata={"format": "pt"})
    tokenizer().save(str(directory / "tokenizer.json"))
    settings = {
        "tokenizer_class": "PreTrainedTokenizerFast",
        "eos_token": "<end>",
        "chat_template": "{% for each in messages %}{{ each.content }}\n{% endfor %}",
    }
    (directory / "tokenizer_config.json").write_text(json.dumps(settings))
    return directory
