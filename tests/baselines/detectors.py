"""Detectors small enough to run in every test."""

import torch
import transformers


def write_tiny_detector(folder, family, seed=0):
    """The real architecture with random weights, and a tokenizer of single letters."""
    torch.manual_seed(seed)
    letters = [c + end for c in "abcdefghijklmnopqrstuvwxyz" for end in ("", "</w>")]
    tokens = {
        token: k for k, token in enumerate(["!", *letters, "<|startoftext|>", "<|endoftext|>"])
    }
    transformers.CLIPTokenizer(vocab=tokens, merges=[], pad_token="!").save_pretrained(folder)
    sizes = {
        "hidden_size": 16,
        "intermediate_size": 32,
        "num_hidden_layers": 1,
        "num_attention_heads": 2,
    }
    config = getattr(transformers, f"{family}Config")(
        text_config=sizes | {"vocab_size": len(tokens), "max_position_embeddings": 32},
        vision_config=sizes | {"image_size": 96, "patch_size": 16},
        projection_dim=16,
    )
    model = getattr(transformers, f"{family}ForObjectDetection")(config)
    for weight in model.parameters():
        torch.nn.init.normal_(weight, std=0.2)
    model.save_pretrained(folder)
    return folder
