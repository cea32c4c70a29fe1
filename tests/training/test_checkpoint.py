import json
import random
import shutil
from contextlib import suppress

import pytest
import safetensors.torch
import torch

import aiayn
from aiayn.errors import InputError
from aiayn.models.folder import load_model
from aiayn.models.tensor_files import load_tensors, save_tensors


def test_the_model_is_the_mean_of_the_last_checkpoints(model_folder):
    paths = [
        next(model_folder.parents[2].glob(f"kept/checkpoints/*/step-{step}.safetensors")) for step in (80, 100, 120)
    ]
    checkpoints = [safetensors.torch.load_file(path) for path in paths]
    assert not torch.equal(checkpoints[0]["embedding"], checkpoints[2]["embedding"])
    for name, found in load_model(model_folder).members[0].state_dict().items():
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
        ("config.json", edit(format=5), "format 5.*Upgrade"),
        ("config.json", edit(model={"N": 1, "d_model": 8}), "does not describe the weights"),
        ("config.json", None, "not a model folder"),
    ],
)
def test_damage_is_named(model_folder, tmp_path, name, damage, message):
    path = shutil.copytree(model_folder, tmp_path / "model") / name
    path.write_bytes(damage(path.read_bytes())) if damage else path.unlink()
    with pytest.raises(InputError, match=message):
        aiayn.load(path.parent)


def test_no_changed_byte_of_a_header_or_the_config_gives_another_model_in_silence(model_folder, tmp_path):
    def described(folder):
        stored = load_model(folder)
        weights = {name: tensor.numpy().tobytes() for name, tensor in stored.members[0].state_dict().items()}
        return stored.members[0].settings, stored.tokenizer.languages, weights

    copy, right, generator = (
        shutil.copytree(model_folder, tmp_path / "model"),
        described(model_folder),
        random.Random(1),
    )
    for path in (copy / "config.json", copy / "model.safetensors"):
        content = path.read_bytes()
        header = len(content) if path.suffix == ".json" else 8 + int.from_bytes(content[:8], "little")
        changed = [content.replace(b'"F32"', b'"I32"', 1)]
        for at in generator.sample(range(header), 300):
            changed.append(content[:at] + bytes([content[at] ^ 1 << generator.randrange(8)]) + content[at + 1 :])
        for damaged in changed:
            path.write_bytes(damaged)
            with suppress(InputError):
                assert described(copy) == right
        path.write_bytes(content)


def test_a_model_whose_weights_do_not_repeat_its_config_still_opens(model_folder, tmp_path):
    """Earlier releases wrote those."""
    path = shutil.copytree(model_folder, tmp_path / "model") / "model.safetensors"
    save_tensors(path, load_tensors(path)[0])
    assert aiayn.load(path.parent).translate(["A dog."]) == aiayn.load(model_folder).translate(["A dog."])


def test_a_pickle_is_never_run(model_folder, tmp_path):
    class Touch:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    path = shutil.copytree(model_folder, tmp_path / "model") / "model.safetensors"
    torch.save(Touch(), path)
    with pytest.raises(InputError, match="damaged"):
        aiayn.load(path.parent)
    assert not (tmp_path / "ran").exists()
