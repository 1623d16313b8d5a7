"""The device to run on, and the cheapest precision that it computes natively."""

from contextlib import AbstractContextManager

import torch


def best_device() -> torch.device:
    return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")


def native_precision(device: torch.device) -> torch.dtype:
    """Emulated bf16 is slower than fp32, so it counts only where the hardware has it."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
        return torch.bfloat16 if native else torch.float16
    abilities = torch.cpu.get_capabilities() if device.type == "cpu" else {}
    native = any(abilities.get(name) for name in ("avx512_bf16", "amx_bf16"))
    return torch.bfloat16 if native else torch.float32


def mixed_precision(device: torch.device) -> AbstractContextManager[object]:
    precision = native_precision(device)
    return torch.autocast(device.type, precision, enabled=precision != torch.float32)
