"""SAM 2, a frame at a time. A frame's features serve every object, and old memories are dropped."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
import transformers
from PIL import Image
from scipy import ndimage
from torch import Tensor

from ycbb.baselines.hardware import Hardware
from ycbb.baselines.hub import fingerprint, loading, with_weights
from ycbb.core.arrays import Floats
from ycbb.core.errors import InputError
from ycbb.core.messages import option

DEFAULT = "facebook/sam2.1-hiera-tiny"
RESOLUTION = 384
_MEAN = (0.485, 0.456, 0.406)
_STD = (0.229, 0.224, 0.225)
_STEP_PX = 32
_REMEMBERED = 2
"""Recent frames, besides the one with the given box. Each costs as much attention as that one."""
_SPECK = 0.05
"""A piece of a mask that is under this share of its largest does not widen the box."""
_BOX_LABELS = 2, 3
Features = dict[str, list[Tensor]]


class Tracker:
    def __init__(
        self, name: str | None, resolution: int | None, precision: str, hardware: Hardware
    ) -> None:
        name = name or DEFAULT
        self.hardware = hardware
        self.precision = hardware.precision(precision)
        with loading(name, "tracker", DEFAULT, ["sam2_video"]) as config:
            self.side = min(RESOLUTION, config.image_size) if resolution is None else resolution
            if self.side not in range(2 * _STEP_PX, config.image_size + 1, _STEP_PX):
                raise InputError(
                    option("resolution")
                    + f" must be a multiple of {_STEP_PX} from {2 * _STEP_PX} to "
                    f"{config.image_size} for this tracker, not {self.side}"
                )
            config.image_size = config.prompt_encoder_config.image_size = self.side
            config.vision_config.backbone_config.image_size = [self.side] * 2
            config.vision_config.backbone_feature_sizes = [[self.side // n] * 2 for n in (4, 8, 16)]
            config.memory_attention_rope_feat_sizes = [self.side // 16] * 2
            self.model = with_weights(transformers.Sam2VideoModel, name, config=config)
        self.identity = f"{fingerprint(self.model)}-{self.side}-{self.precision}"
        self.model.to(hardware.device)
        self.batch_size = 8 if hardware.is_cuda else 1
        """How many frames to encode at a time."""
        self._mean, self._std = torch.tensor([_MEAN, _STD], device=hardware.device)

    def prepare(self, picture: Image.Image) -> Tensor:
        """Bytes on the CPU. It runs in the decoding thread."""
        square = picture.resize((self.side, self.side), Image.Resampling.BILINEAR)
        return torch.from_numpy(np.array(square))

    def encode(self, frames: Sequence[Tensor]) -> list[Features]:
        (pixels,) = self.hardware.uploaded([self.hardware.staged(frames)])
        values = (pixels / 255 - self._mean) / self._std
        with self.hardware.autocast(self.precision):
            found = self.model.get_image_features(values.permute(0, 3, 1, 2), return_dict=True)
        if not isinstance(found, tuple):  # Older versions of transformers give only a tuple.
            found = found.fpn_hidden_states, found.fpn_position_encoding
        levels = {"vision_feats": found[0], "vision_pos_embeds": found[1]}
        return [
            {name: [level[:, k : k + 1] for level in own] for name, own in levels.items()}
            for k in range(len(frames))
        ]


@dataclass(frozen=True, eq=False)
class Sighting:
    box: Floats
    """As fractions of the picture."""
    confidence: float
    """The model's own logit that the object is there."""


class Follower:
    """One object, from one given box, in one direction."""

    def __init__(self, tracker: Tracker, features: Features, box: Floats) -> None:
        self._tracker = tracker
        self._step = 0
        device = tracker.hardware.device
        self._session: Any = transformers.Sam2VideoInferenceSession(
            inference_device=device, inference_state_device=device, dtype=torch.float32
        )
        self._no_frame = torch.zeros(3, 1, 1, device=device)
        corners = torch.tensor(box * tracker.side, dtype=torch.float32).view(1, 1, 2, 2)
        prompt = {"point_coords": corners, "point_labels": torch.tensor([[_BOX_LABELS]])}
        self._session.add_point_inputs(self._session.obj_id_to_idx(0), 0, prompt)
        self._session.obj_with_new_inputs = [0]
        self._segment(features)

    def _segment(self, features: Features) -> Tensor:
        tracker = self._tracker
        session = self._session
        session.cache.cache_vision_features(self._step, features)
        with tracker.hardware.autocast(tracker.precision):
            # A frame tells the model that the length is unknown. Its features are there already.
            found = tracker.model(session, frame_idx=self._step, frame=self._no_frame)
        session.processed_frames.clear()
        session.frames_tracked_per_obj[0].clear()
        session.cache.clear_all()
        logits: Tensor = found.pred_masks[0, 0].float()
        return logits

    def follow(self, features: Features) -> tuple[Tensor, Tensor]:
        """Follow the object into the next frame. Its mask and confidence stay on the device."""
        self._step += 1
        logits = self._segment(features)
        confidence = self._memories[self._step]["object_score_logits"]
        self._memories.pop(self._step - _REMEMBERED, None)
        return logits, confidence.float()

    def forget_recent(self) -> None:
        """Forget all but the given box."""
        self._memories.clear()

    @property
    def _memories(self) -> dict[int, Any]:
        found: dict[int, Any] = self._session.output_dict_per_obj[0]["non_cond_frame_outputs"]
        return found


def sightings(followers: Sequence[Follower], features: Features) -> list[Sighting | None]:
    """Follow every object into the next frame, and wait for the device only once."""
    if not followers:
        return []
    masks, confidences = zip(*(each.follow(features) for each in followers), strict=True)
    rows = torch.cat([torch.cat(confidences).view(-1, 1), torch.stack(masks).flatten(1)], dim=1)
    found = []
    for row in rows.cpu().numpy():
        box = _box_around(row[1:].reshape(masks[0].shape))
        found.append(None if box is None else Sighting(box, float(row[0])))
    return found


def _box_around(logits: Floats) -> Floats | None:
    pieces, count = ndimage.label(logits > 0)
    if not count:
        return None
    sizes = np.bincount(pieces.ravel())[1:]
    rows, columns = np.nonzero(np.append(False, sizes >= _SPECK * sizes.max())[pieces])
    return np.divide([columns.min(), rows.min(), columns.max() + 1, rows.max() + 1], len(logits))
