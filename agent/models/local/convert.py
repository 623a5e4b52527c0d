"""A SmolLM2 checkpoint as a 4-bit GGUF file, without PyTorch."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import gguf
import ml_dtypes  # noqa: F401  (teaches NumPy bfloat16)
import numpy as np
from safetensors import safe_open

from agent.core.errors import SaysoError
from agent.core.jsontext import Json

SMOLLM_VOCABULARY = 49152


def check_supported(config_file: Path, forms: str) -> None:
    config = _load(config_file)
    if (config.get("model_type"), config.get("vocab_size")) != ("llama", SMOLLM_VOCABULARY):
        raise SaysoError(f"Only SmolLM2 checkpoints can be converted. After local:, give {forms}.")


def convert(files: Sequence[Path], out: Path, report: Callable[[str, float | None], None]) -> Path:
    config_file, tokenizer_file, tokenizer_config_file, tensors_file = files
    config = _load(config_file)
    writer = gguf.GGUFWriter(out, "llama")
    _describe_network(writer, config)
    _describe_tokenizer(writer, config, _load(tokenizer_file))
    writer.add_chat_template(_load(tokenizer_config_file)["chat_template"])
    gguf_names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    with safe_open(tensors_file, "numpy") as checkpoint:
        names = list(checkpoint.keys())
        for done, name in enumerate(names):
            report("Compressing to 4 bits", done / len(names))
            tensor = checkpoint.get_tensor(name).astype(np.float32)
            if count := heads.get(name.split(".")[-2]):
                tensor = _interleave_rotary_halves(tensor, count)
            kind = _precision(name, tensor.ndim)
            target = gguf_names.get_name(name, try_suffixes=[".weight"]) or name
            writer.add_tensor(target, gguf.quantize(tensor, kind), raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return out


def _precision(name: str, dimensions: int) -> gguf.GGMLQuantizationType:
    kinds = gguf.GGMLQuantizationType
    if dimensions == 1:
        return kinds.F32
    return kinds.Q8_0 if "embed" in name else kinds.Q4_0  # embeddings are the output layer too


def _interleave_rotary_halves(weights: Any, heads: int) -> Any:
    """llama.cpp rotates adjacent pairs, where the checkpoint pairs each head's two halves."""
    halves = weights.reshape(heads, 2, -1, weights.shape[1])
    return halves.transpose(0, 2, 1, 3).reshape(weights.shape)


def _describe_network(writer: gguf.GGUFWriter, config: Json) -> None:
    for add, key in (
        (writer.add_block_count, "num_hidden_layers"),
        (writer.add_context_length, "max_position_embeddings"),
        (writer.add_embedding_length, "hidden_size"),
        (writer.add_feed_forward_length, "intermediate_size"),
        (writer.add_head_count, "num_attention_heads"),
        (writer.add_head_count_kv, "num_key_value_heads"),
        (writer.add_vocab_size, "vocab_size"),
        (writer.add_rope_freq_base, "rope_theta"),
        (writer.add_layer_norm_rms_eps, "rms_norm_eps"),
    ):
        add(config[key])
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])


def _describe_tokenizer(writer: gguf.GGUFWriter, config: Json, tokenizer: Json) -> None:
    tokens = {number: text for text, number in tokenizer["model"]["vocab"].items()}
    kinds = dict.fromkeys(sorted(tokens), gguf.TokenType.NORMAL)
    kinds |= {t["id"]: gguf.TokenType.CONTROL for t in tokenizer["added_tokens"] if t["special"]}
    merges = tokenizer["model"]["merges"]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list([tokens[number] for number in kinds])
    writer.add_token_types(list(kinds.values()))
    writer.add_token_merges([pair if isinstance(pair, str) else " ".join(pair) for pair in merges])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)


def _load(path: Path) -> Json:
    loaded: Json = json.loads(path.read_bytes())
    return loaded
