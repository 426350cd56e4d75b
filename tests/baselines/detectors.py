"""Detectors small enough to run in every test."""

import torch
import transformers

from tests.builders import write


def _picture_processor(family):
    """The one that needs no torchvision, which transformers 5 has renamed."""
    name = f"{family}ImageProcessor"
    return getattr(transformers, f"{name}Pil", None) or getattr(transformers, name)


def write_tiny_detector(folder, family, seed=0):
    """The real architecture with random weights, and a tokenizer of single letters."""
    torch.manual_seed(seed)
    letters = [c + end for c in "abcdefghijklmnopqrstuvwxyz" for end in ("", "</w>")]
    tokens = {
        token: k for k, token in enumerate(["!", *letters, "<|startoftext|>", "<|endoftext|>"])
    }
    write(f"{folder}/vocab.json", tokens)
    write(f"{folder}/merges.txt", "#version: 0.2\n")
    tokenizer = transformers.CLIPTokenizer.from_pretrained(
        folder, pad_token="!", model_max_length=32
    )
    pictures = _picture_processor(family)(size={"height": 96, "width": 96})
    getattr(transformers, f"{family}Processor")(pictures, tokenizer).save_pretrained(folder)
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


def write_tiny_tracker(folder):
    """SAM 2 with random weights, which always sees something."""
    torch.manual_seed(0)
    stages = {"blocks_per_stage": [1] * 4, "embed_dim_per_stage": [8, 16, 32, 64]}
    stages |= {"num_attention_heads_per_stage": [1] * 4, "global_attention_blocks": []}
    backbone = {"model_type": "sam2_hiera_det_model", "hidden_size": 8, **stages}
    config = transformers.Sam2VideoConfig(
        vision_config={"backbone_config": backbone, "backbone_channel_list": [64, 32, 16, 8]},
        mask_decoder_config={"mlp_dim": 16, "num_hidden_layers": 1},
        image_size=64,
        memory_attention_num_layers=1,
        memory_attention_feed_forward_hidden_size=16,
        memory_fuser_num_layers=1,
        memory_fuser_intermediate_dim=16,
    )
    model = transformers.Sam2VideoModel(config)
    torch.nn.init.constant_(model.mask_decoder.pred_obj_score_head.proj_out.bias, 5)
    model.save_pretrained(folder)
    return folder


def write_tiny_grounding_dino(folder, family="GroundingDino"):
    """The real architecture with random weights, and a tokenizer of single letters."""
    torch.manual_seed(0)
    letters = [start + c for c in "abcdefghijklmnopqrstuvwxyz" for start in ("", "##")]
    # The model knows a sentence's marks by their numbers in BERT's vocabulary.
    tokens = [f"[unused{k}]" for k in range(1030)]
    marks = {0: "[PAD]", 100: "[UNK]", 101: "[CLS]", 102: "[SEP]", 103: "[MASK]", 1012: "."}
    tokens = [marks.get(k, token) for k, token in enumerate(tokens)] + letters
    write(f"{folder}/vocab.txt", "\n".join(tokens))
    pictures = _picture_processor("GroundingDino")(size={"shortest_edge": 64, "longest_edge": 128})
    tokenizer = transformers.BertTokenizer.from_pretrained(folder)
    transformers.GroundingDinoProcessor(pictures, tokenizer).save_pretrained(folder)
    swin = {"embed_dim": 8, "depths": [1] * 4, "num_heads": [1] * 4, "out_indices": [2, 3, 4]}
    bert = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1}
    config = getattr(transformers, f"{family}Config")(
        backbone_config=transformers.SwinConfig(window_size=2, **swin),
        text_config=bert | {"num_attention_heads": 2, "vocab_size": len(tokens)},
        d_model=32,
        encoder_layers=1,
        decoder_layers=2,
        encoder_ffn_dim=16,
        decoder_ffn_dim=16,
        num_queries=20,
    )
    model = getattr(transformers, f"{family}ForObjectDetection")(config)
    for weight in model.parameters():
        torch.nn.init.normal_(weight, std=0.1)
    model.save_pretrained(folder)
    return folder
