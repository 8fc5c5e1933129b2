"""Write a SmolLM2 checkpoint as a quantised GGUF file, with nothing but pip packages."""

import json
from pathlib import Path
from typing import Any, NamedTuple

import gguf
import ml_dtypes  # noqa: F401  (lets numpy read bfloat16)
import numpy as np
from gguf import GGMLQuantizationType as Precision
from numpy.typing import NDArray
from safetensors import safe_open

TINY_BYTES = 2**30  # smaller checkpoints lose too much at four bits, and are fast enough at eight


class Checkpoint(NamedTuple):
    config: Path
    tokenizer: Path
    tokenizer_config: Path
    weights: Path


def write_gguf(checkpoint: Checkpoint, target: Path) -> None:
    config = _read(checkpoint.config)
    writer = gguf.GGUFWriter(target, arch="llama")
    _add_shape(writer, config)
    _add_tokenizer(writer, _read(checkpoint.tokenizer), config)
    writer.add_chat_template(_read(checkpoint.tokenizer_config)["chat_template"])
    _add_weights(writer, checkpoint.weights, config)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _read(path: Path) -> Any:
    return json.loads(path.read_text("utf-8"))


def _head_size(config: dict[str, Any]) -> int:
    return int(config["hidden_size"] // config["num_attention_heads"])


def _add_shape(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_rope_dimension_count(_head_size(config))
    writer.add_rope_freq_base(config["rope_theta"])


def _add_tokenizer(writer: gguf.GGUFWriter, tokenizer: dict[str, Any], config: dict[str, Any]) -> None:
    vocabulary, merges = tokenizer["model"]["vocab"], tokenizer["model"]["merges"]
    tokens = sorted(vocabulary, key=vocabulary.__getitem__)
    control = {added["content"] for added in tokenizer["added_tokens"] if added["special"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType.CONTROL if token in control else gguf.TokenType.NORMAL for token in tokens])
    writer.add_token_merges([" ".join(merge) if isinstance(merge, list) else merge for merge in merges])
    writer.add_add_bos_token(False)  # the chat template writes it
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])


def _add_weights(writer: gguf.GGUFWriter, path: Path, config: dict[str, Any]) -> None:
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    tiny = path.stat().st_size < TINY_BYTES
    with safe_open(path, framework="np") as weights:
        for key in weights.offset_keys():
            name = names.get_name(key, try_suffixes=[".weight"]) or key
            tensor = weights.get_tensor(key).astype(np.float32)
            if name.endswith(("attn_q.weight", "attn_k.weight")):
                tensor = _pair_rotary_rows(tensor, _head_size(config))
            precision = _precision(name, tensor.ndim, tiny)
            writer.add_tensor(name, gguf.quantize(tensor, precision), raw_dtype=precision)


def _precision(name: str, dimensions: int, tiny: bool) -> Precision:
    if dimensions == 1:
        return Precision.F32
    # The embedding is also the output layer, whose logprobs are the judge's grades.
    return Precision.Q8_0 if tiny or name == "token_embd.weight" else Precision.Q4_0


def _pair_rotary_rows(tensor: NDArray[np.float32], head_size: int) -> NDArray[np.float32]:
    """Transformers rotates row i of a head with row i + half; llama.cpp rotates neighbours."""
    return tensor.reshape(-1, 2, head_size // 2, tensor.shape[1]).transpose(0, 2, 1, 3).reshape(tensor.shape)
