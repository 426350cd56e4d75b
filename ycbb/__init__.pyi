from .asking.asking import ask as ask
from .baselines.calls import (
    curve as curve,
    predict as predict,
    reproduce as reproduce,
    train as train,
)
from .baselines.features.calls import (
    extract as extract,
    import_features as import_features,
    write_frames as write_frames,
)
from .baselines.torch_dataset import TorchDataset as TorchDataset
from .campaign.campaign import Campaign as Campaign
from .campaign.planning import (
    bundle_tasks as bundle_tasks,
    draft_vocabulary as draft_vocabulary,
    plan_tasks as plan_tasks,
)
from .campaign.releasing import release as release, track as track
from .converting.calls import convert as convert, load as load, save as save
from .core.dataset import Dataset as Dataset
from .core.errors import InputError as InputError
from .core.messages import Message as Message
from .core.progress import following as following
from .core.warnings import ResultWarning as ResultWarning
from .drawing.rendering import render as render
from .formats.official.download import download as download
from .formats.replies.reading import read_reply as read_reply
from .leaderboard.leaderboard import Leaderboard as Leaderboard, score_folders as score_folders
from .leaderboard.submitting import submit as submit
from .publishing.diffing import diff as diff
from .report.results import Result as Result
from .sample.files import write_sample as write_sample
from .scoring.metric import Metric as Metric
from .scoring.queries import queries as queries
from .scoring.score import Score as Score
from .scoring.scorer import Scorer as Scorer, score as score
from .stats.checking import check as check
from .stats.describing import describe as describe
from .tracking.grounding import ground as ground

__version__: str
