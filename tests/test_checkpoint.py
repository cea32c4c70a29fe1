import json
import shutil

import pytest
import safetensors.torch
import torch

import aiayn
from aiayn.checkpoint import load_model
from aiayn.errors import InputError


def test_the_model_is_the_mean_of_the_last_checkpoints(model_folder):
    paths = [next(model_folder.parent.glob(f"checkpoints/*/step-{step}.safetensors")) for step in (80, 100, 120)]
    checkpoints = [safetensors.torch.load_file(path) for path in paths]
    assert not torch.equal(checkpoints[0]["embedding"], checkpoints[2]["embedding"])
    for name, found in load_model(model_folder).model.state_dict().items():
        torch.testing.assert_close(found, torch.stack([checkpoint[name] for checkpoint in checkpoints]).mean(0))


def test_a_model_folder_is_complete_by_itself(model_folder, tmp_path):
    copy = shutil.copytree(model_folder, tmp_path / "elsewhere")
    assert aiayn.load(copy).translate(["The dog sees a cat."]) == aiayn.load(model_folder).translate(
        ["The dog sees a cat."]
    )


def edit(**changes):
    return lambda content: json.dumps(json.loads(content) | changes).encode()


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("model.safetensors", lambda content: content[:-9], "model.safetensors is damaged"),
        ("model.safetensors", lambda content: content[:-8] + bytes(8), "model.safetensors is damaged"),
        ("model.safetensors", lambda content: b"", "model.safetensors is damaged"),
        ("model.safetensors", None, "model.safetensors is missing"),
        ("vocabulary.model", lambda content: content[:-1], "vocabulary.model is damaged"),
        ("config.json", lambda content: content[:30], "config.json is damaged"),
        ("config.json", edit(format=3), "format 3.*Upgrade"),
        ("config.json", edit(model={"N": 1, "d_model": 8}), "does not describe the weights"),
        ("config.json", None, "not a model folder"),
    ],
)
def test_damage_is_named(model_folder, tmp_path, name, damage, message):
    path = shutil.copytree(model_folder, tmp_path / "model") / name
    path.write_bytes(damage(path.read_bytes())) if damage else path.unlink()
    with pytest.raises(InputError, match=message):
        aiayn.load(path.parent)
