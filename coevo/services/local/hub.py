"""From a model's name to a GGUF file on disk."""

import json
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path

from filelock import FileLock

from coevo.domain.errors import InputError

EXTRA = ("gguf", "huggingface_hub", "ml_dtypes", "safetensors", "xllamacpp")
TRIED = "HuggingFaceTB/SmolLM2-1.7B-Instruct"


def gguf_file(repo: str, say: Callable[[str], None]) -> Path:
    """The model as GGUF. Only the first call downloads and converts; later ones need no network."""
    if missing := [name for name in EXTRA if find_spec(name) is None]:
        raise InputError(f'A local model needs {", ".join(missing)}. Install the extra: pip install ".[local]"')

    from huggingface_hub import cached_assets_path

    target = cached_assets_path("coevo", "gguf") / f"{repo.replace('/', '--')}.gguf"
    if not target.is_file():
        _check_family(repo)
        with FileLock(target.with_suffix(".lock")):
            if not target.is_file():  # another run may have built it while this one waited
                _build(repo, target, say)
    return target


def _check_family(repo: str) -> None:
    """The converter knows one architecture and one tokenizer; any other would load and then write nonsense."""
    config = json.loads((_download(repo, "config.json")).read_text("utf-8"))
    if (config.get("model_type"), config.get("vocab_size")) != ("llama", 49152) or config.get("rope_scaling"):
        raise InputError(
            f"'{repo}' is not of the SmolLM2 family, the only one that runs embedded. "
            f"Use local:{TRIED}, or serve the model yourself and pass --base-url."
        )
    if "chat_template" not in json.loads(_download(repo, "tokenizer_config.json").read_text("utf-8")):
        raise InputError(f"'{repo}' has no chat template. Use an instruction-tuned model, such as local:{TRIED}.")


def _build(repo: str, target: Path, say: Callable[[str], None]) -> None:
    from coevo.services.local.convert import Checkpoint, write_gguf

    say(f"Downloading {repo} (first use only)")
    names = ("config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors")
    checkpoint = Checkpoint(*(_download(repo, name) for name in names))
    say(f"Converting {repo} to GGUF (first use only)")
    partial = target.with_suffix(".partial")
    try:
        write_gguf(checkpoint, partial)
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def _download(repo: str, name: str) -> Path:
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(repo, name))
    except Exception as error:  # the hub client's own errors and its transport's share no narrower base
        cause = str(error).strip().partition("\n")[0]
        raise InputError(
            f"Could not download {name} of '{repo}' from the Hugging Face hub. "
            f"Check the network and the name (such as {TRIED}). The hub client said: {cause}"
        ) from error
