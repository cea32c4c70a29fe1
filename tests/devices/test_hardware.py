import os
import sys

import pytest
import torch
from helpers import aiayn_apart

from aiayn.devices import hardware
from aiayn.devices.hardware import choose
from aiayn.errors import InputError


@pytest.fixture
def unusable_gpu(tmp_path, monkeypatch):
    """The driver lists a card, and torch sees none."""
    (tmp_path / "nvidia-smi").write_text("#!/bin/sh\necho 'GPU 0: Tesla V100 (UUID: GPU-0)'\n")
    (tmp_path / "nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)


@pytest.mark.parametrize("device", ["auto", "cuda"])
def test_a_gpu_that_torch_cannot_see_is_an_error_that_names_the_fix(unusable_gpu, device):
    with pytest.raises(InputError, match=r"Install a torch build.*machine.device: cpu"):
        choose(device, "auto")


def test_the_cpu_may_be_chosen_on_purpose(unusable_gpu, monkeypatch):
    assert choose("cpu", "auto").device.type == "cpu"
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert choose("auto", "auto").device.type == "cpu"


def test_a_gpu_that_torch_has_no_kernels_for_is_an_error(monkeypatch):
    def fail(*_, **__):
        raise RuntimeError("CUDA error: no kernel image is available\nand much more")

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", fail)
    with pytest.raises(InputError, match=r"no kernel image is available\. Install a torch build"):
        choose("auto", "auto")


@pytest.mark.parametrize(("flags", "expected"), [({"avx2": True}, "fp32"), ({"avx512_bf16": True}, "bf16")])
def test_bf16_only_where_it_is_native(monkeypatch, flags, expected):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: flags)
    assert [choose("cpu", precision).precision for precision in ("auto", "fp32", "bf16")] == [expected, "fp32", "bf16"]


@pytest.mark.parametrize(
    ("capability", "expected"), [((6, 0), "fp32"), ((7, 0), "fp16"), ((7, 5), "fp16"), ((9, 0), "bf16")]
)
def test_a_card_without_bf16_trains_in_fp16_if_it_has_tensor_cores(monkeypatch, capability, expected):
    monkeypatch.setattr(hardware, "_device", lambda _: torch.device("cuda"))
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _: capability)
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda including_emulation: capability >= (8, 0))
    assert choose("auto", "auto").precision == expected


def test_apples_gpu_trains_by_default_and_searches_only_if_asked(monkeypatch):
    with pytest.raises(InputError, match="no Apple GPU"):
        choose("mps", "auto")
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    assert (choose("auto", "auto").name, choose("auto", "auto").precision) == ("Apple GPU", "fp32")
    assert [hardware.choose_for_many_shapes(name, "fp32").device.type for name in ("auto", "mps")] == ["cpu", "mps"]


@pytest.mark.parametrize(("given", "spins"), [({}, "1000"), ({"GOMP_SPINCOUNT": "7"}, "7")])
@pytest.mark.skipif(sys.platform != "linux", reason="only GNU's OpenMP shows its settings so")
def test_a_commands_idle_threads_spin_briefly_unless_the_user_says_otherwise(given, spins):
    env = {name: value for name, value in os.environ.items() if "OMP_" not in name} | given
    done = aiayn_apart("translate", "no-model", env=env | {"OMP_DISPLAY_ENV": "verbose"}, ok=False)
    assert f"GOMP_SPINCOUNT = '{spins}'" in done.stderr
