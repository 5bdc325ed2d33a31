import numpy as np
import pytest
import pytorch_msssim
import torch

import jaeda
from jaeda.vision import miou, ms_ssim, ssim
from tests.image.pictures import pair


def tensors(*images):
    return [torch.from_numpy(image.astype(np.float64)).permute(2, 0, 1)[None] for image in images]


def window(channels, size=11, sigma=1.5):
    """pytorch-msssim's own window is float32, which moves its result by about 1e-6."""
    taps = torch.exp(-0.5 * ((torch.arange(size, dtype=torch.float64) - size // 2) / sigma) ** 2)
    return (taps / taps.sum()).repeat(channels, 1, 1, 1)


@pytest.mark.parametrize("kind", [np.uint8, np.uint16, np.float32])
@pytest.mark.parametrize("shape", [(161, 161, 1), (192, 256, 3), (203, 178, 3), (255, 301, 2)])
def test_ms_ssim_agrees_with_pytorch_msssim(shape, kind):
    reference, image, peak = pair(shape[0], shape, kind)
    sides, ours = tensors(reference, image), ms_ssim(reference, image, data_range=peak)
    assert ours == pytest.approx(pytorch_msssim.ms_ssim(*sides, peak, win=window(shape[2])).item(), abs=1e-11)
    assert ours == pytest.approx(pytorch_msssim.ms_ssim(*sides, peak).item(), abs=2e-5)


def test_other_weights_windows_and_constants():
    reference, image, peak = pair(0, (101, 110, 3))
    sides, weights = tensors(reference, image), [0.2, 0.5, 0.3]
    theirs = {"data_range": peak, "win": window(3, 7, 2.0), "K": (0.02, 0.1)}
    ours = {"win_size": 7, "sigma": 2, "k1": 0.02, "k2": 0.1}
    assert ssim(reference, image, **ours) == pytest.approx(
        pytorch_msssim.ssim(*sides, **theirs).item(), abs=1e-11
    )
    assert ms_ssim(reference, image, weights=weights, **ours) == pytest.approx(
        pytorch_msssim.ms_ssim(*sides, weights=weights, **theirs).item(), abs=1e-11
    )


@pytest.mark.parametrize("kind", [torch.float32, torch.bfloat16])
def test_batches_of_tensors_with_gradients(kind):
    references, images = torch.rand(2, 4, 3, 20, 24, generator=torch.Generator().manual_seed(0)).to(kind)
    expected = pytorch_msssim.ssim(references.double(), images.double(), 1, win=window(3)).item()
    for pred in (images.clone().requires_grad_(), list(images)):
        result = jaeda.evaluate("image", references, pred, ["ssim"], data_range=1)
        assert result["ssim"].value == pytest.approx(expected, abs=1e-11)
    masks = references.argmax(1), images.argmax(1)
    assert miou(*masks) == miou(*(side.tolist() for side in masks))
