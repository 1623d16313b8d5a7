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
    # Each weight is used once in a pass, and a CUDA graph cannot hold cached casts.
    return torch.autocast(device.type, precision, precision != torch.float32, cache_enabled=False)


def inference_batches(count: int, device: torch.device) -> list[range]:
    """A larger batch spills out of a processor's cache, and a smaller one leaves a GPU idle."""
    size = 8 if device.type == "cpu" else 64
    return [range(count)[at : at + size] for at in range(0, count, size)]


def send(values: torch.Tensor, device: torch.device) -> torch.Tensor:
    """Copy to the device, without waiting for the work that is queued there."""
    if device.type == "cuda":
        return values.pin_memory().to(device, non_blocking=True)
    return values.to(device)
