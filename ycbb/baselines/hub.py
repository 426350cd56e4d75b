"""Loading a pretrained model, by its name on the Hugging Face hub or from a folder."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

import torch

from ycbb.core.errors import InputError
from ycbb.core.names import hash_of


@contextmanager
def loading(name: str, noun: str, usual: str, kinds: Collection[str]) -> Iterator[Any]:
    """Gives the model's config, and words whatever goes wrong within the block."""
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
        if config.model_type not in kinds:
            raise ValueError(
                f"its type is {config.model_type}, and ycbb runs {' and '.join(kinds)}"
            )
        with torch.no_grad():
            yield config
    except (ImportError, InputError):
        raise
    except Exception as error:  # The hub, the disk and the weights each fail in their own way.
        reason = (str(error).strip() or repr(error)).splitlines()[0].rstrip(".")
        remedy = (
            f"Give a model on the Hugging Face hub, such as {usual}, or a folder with its "
            "safetensors."
        )
        raise InputError(
            f"the {noun} cannot be loaded ({reason})", file=name, remedy=remedy
        ) from None


def with_weights(architecture: Any, name: str, **options: Any) -> Any:
    """Load a model from safetensors only, since other weights are pickles."""
    model, report = architecture.from_pretrained(
        name, use_safetensors=True, output_loading_info=True, **options
    )
    if report["missing_keys"]:
        raise ValueError("it lacks some of its weights")
    return model.float().eval()


def fingerprint(model: torch.nn.Module) -> str:
    samples = (weight.detach().flatten()[:64].float().cpu() for weight in model.parameters())
    return hash_of(*(sample.numpy().tobytes() for sample in samples))[:16]
