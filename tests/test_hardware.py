import pytest
import torch

from aiayn.devices.hardware import choose
from aiayn.errors import InputError


@pytest.fixture
def unusable_gpu(tmp_path, monkeypatch):
    """The driver lists a card, and torch sees none."""
    (tmp_path / "nvidia-smi").write_text("#!/bin/sh\necho 'GPU 0: Tesla V100 (UUID: GPU-0)'\n")
    (tmp_path / "nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES")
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
