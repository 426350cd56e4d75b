"""Each loss against its equations, written out one number at a time."""

import math

import pytest
import torch

from ycbb.baselines.models.grounder import END, PAD, UNKNOWN, Grounder
from ycbb.baselines.models.phrase_sampler import NO_TARGET
from ycbb.baselines.models.ranking import RankingModel
from ycbb.baselines.models.settings import RANKING_MODELS, Settings
from ycbb.core.vocabulary import load_vocabulary

SENTENCES = [[0, 1, 1], [2], [3, 4], [0]]
NEGATIVES = [[1, 2], [3]]


def mean(values):
    values = list(values)
    return sum(values) / len(values)


def literal_ranking_loss(model, features):
    """Zhou et al., Eq. 4 to 11."""
    s, frames = model.settings, features.shape[1]

    def similarity(words, segment, times):
        def best(word):
            query = model.classes.weight[word]
            regions = [model.regions(region) for t in times for region in features[segment, t]]
            return max(torch.sigmoid(query @ r / math.sqrt(s.embedding_size)) for r in regions)

        return mean(map(best, SENTENCES[words]))

    def rank(own, times):
        true = similarity(own, own, times)
        return mean(
            (
                max(0, similarity(own, other, times) - true + s.margin)
                + max(0, similarity(other, own, times) - true + s.margin)
            )
            / (2 if s.hinges == "mean" else 1)
            for other in NEGATIVES[own]
        )

    def frame_loss(own, t):
        confidences = []
        if s.model != "object-interaction":
            confidences.append(similarity(own, own, [t]))
        if s.model != "loss-weighting":
            words = model.classes.weight[SENTENCES[own]]
            confidences.append(literal_confidence(model.language, words, t, frames))
        weight = mean(confidences)
        return s.loss_factor * weight * rank(own, [t]) - (1 - s.loss_factor) * (2 * weight).log()

    if s.model == "dvsa":
        return mean(rank(own, range(frames)) for own in range(2))
    return mean(frame_loss(own, t) for own in range(2) for t in range(frames))


def literal_confidence(language, words, frame, frames):
    count, size = words.shape
    related = [
        word
        + torch.tensor(
            [
                (math.cos if c % 2 else math.sin)(k / 10_000 ** (c // 2 * 2 / size))
                for c in range(size)
            ]
        )
        for k, word in enumerate(words)
    ]
    for layer in language.layers:
        parts = [layer.inward(word).view(3, layer.heads, -1) for word in related]
        for k in range(count):
            heads = []
            for h in range(layer.heads):
                query = parts[k][0, h]
                weights = [(query @ part[1, h] / len(query) ** 0.5).exp() for part in parts]
                heads.append(
                    sum(w * part[2, h] for w, part in zip(weights, parts, strict=True))
                    / sum(weights)
                )
            mixed = layer.norms[0](related[k] + layer.outward(torch.cat(heads)))
            related[k] = layer.norms[1](mixed + layer.feed(mixed))
    snippet = frame // math.ceil(frames / language.snippets)
    return mean(
        language.head(torch.cat(pair))[snippet].sigmoid()
        for pair in zip(related, words, strict=True)
    )


PAPER_SIZES = {
    "hinges": "sum",
    "encoder_layers": 2,
    "attention_layers": 2,
    "attention_heads": 6,
    "confidence_size": 0,
    "snippets": 3,
}


@pytest.mark.parametrize("options", [{}, PAPER_SIZES])
@pytest.mark.parametrize("name", RANKING_MODELS)
@torch.no_grad()
def test_ranking_losses_whatever_the_padding(name, options):
    torch.manual_seed(0)
    settings = Settings(model=name, embedding_size=8, **options)
    model = RankingModel(settings, list("abcde"), load_vocabulary(), channels=6).eval()
    features = torch.randn(4, 5, 3, 6) * 3
    is_negative = torch.tensor([[k in own for k in range(4)] for own in NEGATIVES])
    expected = float(literal_ranking_loss(model, features))
    assert abs(expected) > 1e-3
    for width in (3, 7):
        words = torch.tensor([own + [model.padding] * (width - len(own)) for own in SENTENCES])
        assert float(model(features, words, is_negative)) == pytest.approx(expected, abs=1e-6)


def literal_grounder_loss(model, phrase, regions, target):
    """Rohrbach et al., Eq. 2 to 11, for one phrase and image."""
    state = None
    for word in phrase:
        hidden, state = model.encoder(model.embed.weight[word][None], state)
    query = model.phrase(model.phrase_norm(hidden))[0]
    scores = [
        model.attend((query + model.region_norm(model.region(r)[None])[0]).relu())[0].exp()
        for r in regions
    ]
    attention = [score / sum(scores) for score in scores]
    supervision, loss = model.settings.supervision, 0
    if supervision != "none" and target != NO_TARGET:
        loss -= {"semi": 50, "full": 1}[supervision] * attention[target].log()
    if supervision != "full":
        step = model.attended(sum(a * r for a, r in zip(attention, regions, strict=True))).relu()
        state = None
        for word in [*phrase, END]:
            hidden, state = model.decoder(step[None], state)
            loss -= model.say(hidden[0]).softmax(0)[word].log()
            step = model.decoder_embed.weight[word]
    return loss


@pytest.mark.parametrize("supervision", ["none", "semi", "full"])
@torch.no_grad()
def test_grounder_losses_whatever_the_padding(supervision):
    torch.manual_seed(0)
    settings = Settings(
        model="grounder", supervision=supervision, annotated=0.125, spatial=True, hidden_size=7
    )
    model = Grounder(settings, ["bowl", "red"], load_vocabulary(), channels=6).eval()
    features, spatial = torch.randn(2, 2, 4, 6), torch.randn(2, 2, 4, 8)
    phrases, owner = [[UNKNOWN, 4, 3], [3], [4, 4]], [0, 1, 1]
    target = torch.tensor([[2, NO_TARGET], [0, 3], [NO_TARGET, NO_TARGET]])
    regions = torch.cat([features, spatial], dim=-1)
    expected = mean(
        literal_grounder_loss(model, phrase, regions[owner[k], t], target[k, t])
        for k, phrase in enumerate(phrases)
        for t in range(2)
    )
    tokens = model.tokens(["the red bowl", "bowl", "red red"])
    for extra in (0, 3):
        padded = torch.nn.functional.pad(tokens, (0, extra), value=PAD)
        loss = model(features, torch.tensor(owner), padded, target, spatial)
        assert float(loss) == pytest.approx(float(expected), rel=1e-5)


def test_lambda_is_the_papers():
    for share, weight in ((1 / 32, 200), (1 / 8, 50)):
        assert (
            Settings(model="grounder", supervision="semi", annotated=share).attention_loss_weight
            == weight
        )
