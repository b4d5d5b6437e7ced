"""Mixed precision, where it pays."""

import torch


def mixed_precision(device: torch.device, wanted: bool = True) -> torch.autocast:
    """bfloat16 on a device with units for it. Without them it is slower than float32."""
    if device.type == "cuda":
        able = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        able = device.type == "cpu" and bool(getattr(torch.cpu, "_is_avx512_bf16_supported", bool)())
    return torch.autocast(device.type, torch.bfloat16, enabled=wanted and able)
