"""The training loop: collect, update, and now and then validate and save."""

import math
import time
from collections.abc import Callable

from stable_baselines3.common.logger import Logger, TensorBoardOutputFormat

from zonewise.agents.policies.torch_policy import TorchPolicy
from zonewise.agents.training.learner import Learner, Progress
from zonewise.agents.training.network import Actor
from zonewise.agents.training.ppo import make_ppo
from zonewise.agents.training.run_folder import Run, RunFolder
from zonewise.agents.training.search import Search
from zonewise.agents.training.validation import BASELINES, Curves, Validation
from zonewise.envs.errors import InputError
from zonewise.envs.stepping.simulator import Simulator
from zonewise.envs.world.episode import EpisodeKey, Split

Watcher = Callable[[Progress, float, dict[str, Curves]], None]  # the float is the share done


def train(
    folder: RunFolder,
    watch: Watcher = lambda *_: None,
    announce: Callable[[str], None] = lambda _: None,
) -> Progress:
    """Train the run that `folder` describes, from its checkpoint if it has one.

    `announce` is told of each stage that is outside the budget. They come before training,
    unless validation is so slow that learning should not wait for them.
    """
    asked, checkpoint = folder.read_run(), folder.read_checkpoint()
    source, settings = folder.open_source(asked), asked.settings
    model = make_ppo(source, settings, asked.seed)
    learner = Learner(model)
    if checkpoint:
        learner.restore(checkpoint, folder.path)
        assert model.env is not None
        unplayed = 2**40 * learner.progress.updates
        model.env.seed(unplayed + settings.worlds * asked.seed)
    elif asked.start_from:
        learner.start_from(asked.start_from.unchanged())
    progress = learner.progress
    model.num_timesteps = progress.steps
    board = folder.path / "tensorboard"
    model.set_logger(Logger(None, [TensorBoardOutputFormat(str(board / "ppo"))]))
    validation = Validation(source, settings, board, checkpoint or {})

    def validate_start() -> None:
        if not progress.is_validated:
            announce("measuring the starting policy")
            progress.best_excess = validation.record(TorchPolicy(learner.kept_actor()), 0)

    def validate() -> None:
        if progress.steps not in validation.points:
            excess = validation.record(TorchPolicy(learner.average), progress.steps)
            progress.best_excess = progress.best_excess if settings.keep_best else math.inf
            learner.keep_if_best(excess)

    def save() -> None:
        folder.write_checkpoint(learner.checkpoint() | validation.checkpoint())
        watch(progress, share_done(asked, progress), validation.latest)

    announce("starting the simulator")
    Simulator([source.episode(EpisodeKey(Split.TRAINING, 0, 0))])  # which may compile it
    if not checkpoint:
        learner.keep()  # the starting policy is a candidate too
    if not settings.slowness(source):
        validation.measure_baselines(BASELINES, announce)
        validate_start()
        if not validation.points:  # a run of 0.1.0 kept no curve
            validate()
    actor, search = learner.networks.actor, None
    if settings.method == "search" and isinstance(actor, Actor):
        search = Search(actor, source, settings, asked.seed, trained=bool(asked.start_from))
    save()

    def update() -> int:
        if search:
            return search.update(progress.updates + 1)
        learner.update(model, settings)
        model.logger.dump(model.num_timesteps)
        return model.num_timesteps - progress.steps

    began = time.monotonic() - progress.seconds
    while share_done(asked, progress) < 1:
        progress.steps += update()
        learner.update_average(settings.average)
        if progress.updates % settings.validate_every == 0:
            paused = time.monotonic()
            validate_start()
            began += time.monotonic() - paused
            validate()
        progress.seconds = time.monotonic() - began
        save()
    validate_start()
    validate()
    save()
    validation.measure_baselines(["karpenter"], announce)  # the only one, if validation is slow
    save()
    model.logger.close()
    validation.close()
    if not progress.updates:
        raise InputError(
            f"{folder.path} made no update, since its budget is zero, and holds only the starting "
            "policy. Go on with --resume, and --steps or --minutes above zero."
        )
    return progress


def share_done(asked: Run, progress: Progress) -> float:
    if asked.steps is not None:
        return min(1, progress.steps / asked.steps) if asked.steps else 1
    return min(1, progress.seconds / (60 * asked.minutes)) if asked.minutes else 1
