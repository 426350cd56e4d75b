"""The training loop. The validation boxes give the logged accuracy and nothing else."""

import math
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ycbb.baselines.features.feature_bank import FeatureBank
from ycbb.baselines.features.oracle import reference_rows
from ycbb.baselines.features.queries import Queries
from ycbb.baselines.features.store import Split, Store
from ycbb.baselines.hardware import Hardware
from ycbb.baselines.models.grounder import grounder_words
from ycbb.baselines.models.model import Model, Step, names_of
from ycbb.baselines.models.ranking import ranking_words
from ycbb.baselines.models.settings import Settings
from ycbb.baselines.results import Trained, describe_epoch
from ycbb.baselines.training.captured_step import CapturedStep, CudaGraphs
from ycbb.baselines.training.runs import CHECKPOINT, SETTINGS, Progress, RunRecord, load_weights
from ycbb.core.errors import InputError, counted, listed
from ycbb.core.messages import Message, option
from ycbb.core.progress import announce, steps
from ycbb.core.splits import TRAINING, VALIDATION
from ycbb.core.storage.files import write_file
from ycbb.core.vocabulary import Vocabulary
from ycbb.core.warnings import on_result
from ycbb.scoring.accuracy import box_accuracy
from ycbb.scoring.outcomes import judge
from ycbb.scoring.protocols.standard import STANDARD
from ycbb.scoring.targets import Targets

_VALIDATION_BATCH = 64


def training_splits(store: Store, settings: Settings) -> tuple[Split, Split, list[Message]]:
    """What to train on and what to evaluate on. A store with only one of them uses it for both."""
    names = [
        name for name in (TRAINING, VALIDATION) if name in store.split_names
    ] or store.split_names[:1]
    train = store.split(names[0] if names else TRAINING)
    held_out = store.split(names[-1])
    shared = sorted(set(train.dataset.videos.id) & set(held_out.dataset.videos.id))
    if shared and settings.uses_boxes:
        cause = (
            "training would use the boxes of the split that it is evaluated on (video "
            f"{listed(shared)})"
        )
        raise InputError(
            cause, file=store.folder, remedy="Give the store a training split of other videos."
        )
    warnings = []
    if train == held_out:
        warnings.append(
            on_result(
                "one split",
                f"The store has only a {train.name} split, so the model is trained (without boxes) "
                "and evaluated on the same segments.",
            )
        )
    elif shared:
        warnings.append(
            on_result(
                "shared videos", f"Training and validation share {counted(len(shared), 'video')}."
            )
        )
    for split in [train] if train == held_out else [train, held_out]:
        wanted = np.maximum(split.index[:, 1], split.dataset.segments.frames)
        if bare := int((split.usable_frames < wanted).sum()):
            warnings.append(
                on_result(
                    "no features",
                    f"Features are missing in {bare:,} of {counted(len(wanted), 'segment')} of the "
                    f"{split.name} split. Boxes in frames without them count as misses.",
                )
            )
    return train, held_out, warnings


class Trainer:
    def __init__(
        self,
        store: Store,
        settings: Settings,
        vocabulary: Vocabulary,
        hardware: Hardware,
        *,
        compiled: bool = False,
        stream: bool = False,
        network: torch.nn.Module | None = None,
    ) -> None:
        if (settings.proposals or 0) > store.manifest.proposals:
            raise InputError(
                f"the store has only {store.manifest.proposals} proposals a frame",
                file=store.folder,
            )
        settings = settings.model_copy(update={"precision": hardware.precision(settings.precision)})
        self.settings = settings
        self.hardware = hardware
        train, held_out, self.warnings = training_splits(store, settings)
        queries = Queries.of(train, vocabulary)
        self.held_out = Queries.of(held_out, vocabulary)
        names = names_of(queries, vocabulary, settings)
        self.record = RunRecord(
            settings=settings,
            words=grounder_words(names, settings.min_word_count)
            if settings.model == "grounder"
            else ranking_words(names, vocabulary),
            classes=[list(forms) for forms in vocabulary.classes],
            channels=store.manifest.channels,
            features=store.manifest.identity,
            data=f"{train.fingerprint}-{held_out.fingerprint}",
            ranks=hardware.ranks,
            boxes_of=sorted(train.dataset.videos.id) if settings.uses_boxes else [],
            network=None if network is None else type(network).__name__,
        )
        torch.manual_seed(settings.seed)
        self.model = self.record.new_model(network).to(hardware.device)
        self.sampler = self.model.sampler(queries, hardware, training=True)
        self.bank = FeatureBank(train, hardware, stream=stream)
        if hardware.rank == 0:  # The only one that evaluates.
            self.held_out_bank = (
                self.bank if train == held_out else FeatureBank(held_out, hardware, stream=stream)
            )
            self.held_out_steps = self._held_out_steps()
            self.held_out_start = self.model.start_scores(self.held_out, self.held_out_bank)
        self.targets = (
            Targets.of(held_out.dataset, STANDARD, vocabulary)
            if held_out.dataset.visible.any()
            else None
        )

        self.optimiser = _optimiser(self.model, settings)
        self.schedule = torch.optim.lr_scheduler.ReduceLROnPlateau(
            self.optimiser, factor=settings.rate_factor, patience=settings.patience
        )
        self.loss_of: Callable[..., Tensor] = self.model
        if hardware.ranks > 1:
            self.loss_of = torch.nn.parallel.DistributedDataParallel(self.model)
        # Ranking steps all have one shape, which is what CUDA graphs need.
        graphs = hardware.is_cuda and settings.model != "grounder" and network is None
        self.graphs = None
        if compiled and graphs and hardware.ranks == 1 and settings.optimiser == "sgd":
            self.graphs = CudaGraphs()
        elif compiled:
            self.loss_of = torch.compile(self.loss_of, mode="reduce-overhead" if graphs else None)

    def _generator(self, *key: int) -> torch.Generator:
        seed = int(np.random.SeedSequence([self.settings.seed, *key]).generate_state(1)[0])
        return torch.Generator(self.hardware.device).manual_seed(seed)

    def _held_out_steps(self) -> list[Step]:
        """The same each epoch. A supervised model has none: its loss would need these boxes."""
        if self.settings.uses_boxes:
            return []
        sampler = self.model.sampler(self.held_out, self.hardware, training=False)
        return sampler.epoch(self._generator(0), _VALIDATION_BATCH)

    def _mean_loss(
        self, plan: list[Step], bank: FeatureBank, loss_of: Callable[..., Tensor], learn: bool
    ) -> Tensor:
        """Nothing here waits for the device."""
        settings = self.settings
        total = torch.zeros((), device=self.hardware.device)
        features = bank.fetch([step.rows for step in plan], getattr(torch, settings.precision))
        self.model.train(learn)

        def take(batch: Tensor, *arguments: Tensor | None) -> None:
            with torch.set_grad_enabled(learn), self.hardware.autocast(settings.precision):
                loss = loss_of(batch, *arguments)
            total.add_(loss.detach())
            if learn:
                loss.backward()
                if settings.clip_norm:
                    torch.nn.utils.clip_grad_norm_(
                        self.model.parameters(), settings.clip_norm, foreach=True
                    )
                self.optimiser.step()
                self.optimiser.zero_grad()

        taking: Callable[..., None] = (
            CapturedStep(take, self.graphs) if learn and self.graphs else take
        )
        for step, batch in zip(plan, features, strict=True):
            taking(batch, *step.arguments())
        return total / len(plan)

    def plan(self, epoch: int) -> list[Step]:
        hardware = self.hardware
        torch.manual_seed(self._generator(epoch, hardware.rank + 1).initial_seed())
        return self.sampler.epoch(
            self._generator(epoch), self.settings.batch_size, hardware.rank, hardware.ranks
        )

    def learn(self, plan: list[Step]) -> Tensor:
        return self._mean_loss(plan, self.bank, self.loss_of, learn=True)

    def _epoch(self, epoch: int) -> dict[str, Any]:
        start = time.perf_counter()
        rate = self.optimiser.param_groups[0]["lr"]
        loss = float(np.mean(self.hardware.gathered(float(self.learn(self.plan(epoch))))))
        if not math.isfinite(loss):
            raise InputError(
                f"the loss is not finite in epoch {epoch}",
                remedy="Lower " + option("learning_rate") + ", in a new run.",
            )
        held_out_loss = accuracy = None
        if self.hardware.rank == 0:
            if self.held_out_steps:
                held_out_loss = float(
                    self._mean_loss(
                        self.held_out_steps, self.held_out_bank, self.model, learn=False
                    )
                )
            accuracy = self._accuracy()
        held_out_loss, accuracy = self.hardware.gathered((held_out_loss, accuracy))[0]
        if held_out_loss is not None:
            self.schedule.step(held_out_loss)
        figures = {
            "loss": loss,
            "validation_loss": held_out_loss,
            "box_accuracy": accuracy,
            "learning_rate": rate,
        }
        return {"epoch": epoch, **figures, "seconds": round(time.perf_counter() - start, 3)}

    def _accuracy(self) -> float | None:
        if self.targets is None:
            return None
        chosen = self.held_out.boxes(
            self.model.score_slots(self.held_out, self.held_out_bank, self.held_out_start).argmax(
                axis=1
            )
        )
        by_row = np.full((len(self.targets.reference.boxes) + 1, 4), np.nan)
        by_row[reference_rows(self.held_out)] = chosen
        return box_accuracy(judge(self.targets, by_row[self.targets.rows]))

    def run(self, folder: Path) -> Trained:
        with self.hardware.writing(folder):
            return self._run(folder)

    def _run(self, folder: Path) -> Trained:
        progress = self._resume(folder)
        metrics, kept = (progress.metrics, progress.kept_weights) if progress else ([], {})
        resumed_after = len(metrics)
        leads = self.hardware.rank == 0
        self.hardware.gathered(None)  # Every rank has read the folder before any writes to it.
        if leads:
            self.record.write(folder / SETTINGS)
            if progress:
                progress.publish(folder)
        for epoch in steps(range(resumed_after + 1, self.settings.epochs + 1), "Training"):
            metrics.append(self._epoch(epoch))
            if _kept_epoch(metrics) == epoch:
                kept = {name: value.clone() for name, value in self.model.state_dict().items()}
            if leads:
                Progress(
                    self.model.state_dict(),
                    kept,
                    self.optimiser.state_dict(),
                    self.schedule.state_dict(),
                    metrics,
                ).save(folder)
                announce(describe_epoch(metrics[-1]), f"epoch {epoch}")
        self.model.load_state_dict(kept)
        if leads:
            from ycbb.baselines.training.figures import metrics_figure

            write_file(folder / "metrics.png", metrics_figure(metrics, _kept_epoch(metrics)))
        kept_epoch = _kept_epoch(metrics)
        return Trained(
            box_accuracy=metrics[kept_epoch - 1]["box_accuracy"],
            metrics=metrics,
            kept_epoch=kept_epoch,
            resumed_after=resumed_after,
            segments=self.sampler.segments,
            boxes_used=self.sampler.boxes_used,
            device=str(self.hardware.device),
            folder=folder,
            messages=self.warnings,
        )

    def _resume(self, folder: Path) -> Progress | None:
        if not (folder / SETTINGS).exists():
            if any(folder.glob("[!.]*")):
                raise InputError(
                    "this is not a run", file=folder, remedy="Name a new or empty folder."
                )
            return None
        old, new = (
            r.model_dump(exclude={"settings", "format_version"})
            | r.settings.model_dump(exclude={"epochs"})
            for r in (RunRecord.read(folder / SETTINGS), self.record)
        )
        if changed := [key for key in reversed(new) if old[key] != new[key]]:
            cause = f"the run in this folder differs in {listed(changed)}"
            raise InputError(cause, file=folder, remedy="Name a new folder.")
        if not (folder / CHECKPOINT).exists():
            return None
        progress = Progress.load(folder, self.optimiser)
        if len(progress.metrics) > self.settings.epochs:
            raise InputError(
                f"this run already has {len(progress.metrics)} epochs",
                file=folder,
                remedy="Name a new folder.",
            )
        load_weights(self.model, progress.weights, folder / CHECKPOINT)
        self.optimiser.load_state_dict(progress.optimiser)
        self.schedule.load_state_dict(progress.schedule)
        return progress


def _optimiser(model: Model, settings: Settings) -> torch.optim.Optimizer:
    shared: dict[str, Any] = {
        "lr": settings.learning_rate,
        "weight_decay": settings.weight_decay,
        "fused": True,
    }
    if settings.optimiser == "adam":
        return torch.optim.Adam(model.parameters(), betas=(settings.momentum, 0.999), **shared)
    return torch.optim.SGD(
        model.parameters(), momentum=settings.momentum, nesterov=settings.momentum > 0, **shared
    )


def _kept_epoch(metrics: list[dict[str, Any]]) -> int:
    """That of the lowest validation loss, which needs no boxes; with no such loss, the last."""
    if metrics[-1]["validation_loss"] is None:
        return len(metrics)
    return int(min(metrics, key=lambda row: row["validation_loss"])["epoch"])
