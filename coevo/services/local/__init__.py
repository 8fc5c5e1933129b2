"""A small model from the Hugging Face hub, served on this machine like any OpenAI-compatible endpoint."""

from coevo.services.local.hub import gguf_file
from coevo.services.local.process import serve
from coevo.services.local.server import SLOTS

__all__ = ["SLOTS", "gguf_file", "serve"]
