"""Mixed precision, where it pays."""

import torch


def mixed_precision(device: torch.device, wanted: bool = True) -> torch.autocast:
    """bfloat16 on a device with units for it. Without them it is slower than float32."""
    return torch.autocast(device.type, torch.bfloat16, enabled=wanted and has_bfloat16_units(device))


def has_bfloat16_units(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and bool(getattr(torch.cpu, "_is_avx512_bf16_supported", bool)())
