"""A run's best actor, or a user's own agent, as one ONNX file with its provenance."""

import base64
import json
import math
from pathlib import Path
from typing import Any

import onnx
from torch import nn

from zonewise.agents.policies.exported import (
    CHECKSUM_KEY,
    FORMAT_VERSION,
    MAX_BYTES,
    METADATA_KEY,
    WEIGHTS_KEY,
    checksum,
)
from zonewise.agents.policies.learning_curve import LearningCurve
from zonewise.agents.policies.outside import Sb3Policy, is_sb3, own_actor
from zonewise.agents.policies.torch_policy import TorchPolicy
from zonewise.agents.training.graphs import Sb3Scores, Shapes, to_onnx
from zonewise.agents.training.learner import load_weights
from zonewise.agents.training.ppo import make_actor
from zonewise.agents.training.run_folder import Arrays, Run, RunFolder, pack, under
from zonewise.agents.training.validation import AGENT, stored_curves, stored_points
from zonewise.envs.env import FleetEnv, ProvisioningEnv
from zonewise.envs.errors import InputError
from zonewise.envs.files.outputs import replacing
from zonewise.envs.observation import FEATURE_VERSION
from zonewise.envs.source import Source


def export(agent: Any, out: str | Path, env: Any = None) -> None:
    """Write a policy file, which `evaluate` and `load_policy` take and which runs without torch.

    Args:
        agent: a Stable-Baselines3 model, a torch module, or a run folder.
        env: the one that a module was made for, if its layers fix the sizes. By default, web-shop.
    """
    agent, weights = own_actor(agent), None
    if isinstance(agent, str | Path | RunFolder):
        folder = agent if isinstance(agent, RunFolder) else RunFolder(Path(agent))
        model, provenance, weights = _best_of(folder)
    elif is_sb3(agent):
        shapes = Shapes.of(agent.observation_space, agent.action_space)
        model = to_onnx(Sb3Scores(Sb3Policy(agent)), shapes)
        provenance = {"agent": type(agent).__name__}
        if hasattr(agent, "num_timesteps"):
            provenance["steps"] = int(agent.num_timesteps)
    elif isinstance(agent, nn.Module):
        env = env or (FleetEnv if TorchPolicy(agent).fleet else ProvisioningEnv)()
        observations = getattr(env, "single_observation_space", env.observation_space)
        shapes = Shapes.of(observations, getattr(env, "single_action_space", env.action_space))
        model, provenance = to_onnx(agent, shapes), {"agent": type(agent).__name__}
    else:
        raise InputError(
            f"A {type(agent).__name__} cannot be exported. Give a Stable-Baselines3 model, a torch "
            "module or a run folder."
        )
    _write(model, provenance, weights, Path(out))


def _best_of(folder: RunFolder) -> tuple[Any, dict[str, Any], Arrays]:
    asked, checkpoint = folder.read_run(), folder.read_checkpoint()
    if checkpoint is None:
        raise InputError(
            f"{folder.path} has no checkpoint yet. Go on with `zonewise train --resume`."
        )
    sizes = Source(tuple(folder.read_scenarios(asked))).sizes.for_task(asked.settings.fleet)
    actor = make_actor(asked.settings, sizes)
    load_weights(actor, under("best.actor", checkpoint), folder.path)
    provenance = _provenance(folder, asked, checkpoint)
    return to_onnx(actor, Shapes.at(sizes)), provenance, under("best", checkpoint)


def _write(model: Any, provenance: dict[str, Any], weights: Arrays | None, out: Path) -> None:
    about = {
        "formatVersion": FORMAT_VERSION,
        "featureVersion": FEATURE_VERSION,
        "provenance": provenance,
    }
    blank = "checksum" * 8
    stored = {WEIGHTS_KEY: base64.b64encode(pack(weights)).decode()} if weights else {}
    onnx.helper.set_model_props(
        model, {METADATA_KEY: json.dumps(about), **stored, CHECKSUM_KEY: blank}
    )
    data = model.SerializeToString()
    if len(data) > MAX_BYTES:
        raise InputError(f"A policy file holds at most {MAX_BYTES >> 20} MiB. Use fewer weights.")
    with replacing(out) as scratch:
        scratch.write_bytes(data.replace(blank.encode(), checksum(data, blank).encode()))


def _provenance(folder: RunFolder, asked: Run, checkpoint: Arrays) -> dict[str, Any]:
    """Without paths, since a policy is meant to be passed on."""
    files = {"demand": asked.demand, "spotPrices": asked.spot_prices, "from": asked.start_from}
    kept_step = int(checkpoint["progress.best_steps"])
    excess = float(checkpoint["progress.best_excess"])  # infinite before the first validation
    provenance = {
        "scenarios": [scenario.name for scenario in folder.read_scenarios(asked)],
        **{role: {"name": Path(f.path).name, "sha256": f.sha256} for role, f in files.items() if f},
        "seed": asked.seed,
        "start": asked.start,
        "steps": kept_step,
        "validationExcess": excess if math.isfinite(excess) else None,
        "settings": asked.settings.model_dump(by_alias=True),
        "libraries": asked.libraries,
    }
    if points := stored_points(checkpoint):
        curves = stored_curves(checkpoint)
        provenance["curve"] = LearningCurve.model_construct(
            episodes=asked.settings.validation_episodes,
            points=tuple(points.items()),
            baselines={name: curves[name]["total"] for name in curves if name != AGENT},
        ).model_dump(by_alias=True)
    return provenance
