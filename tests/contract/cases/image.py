import numpy as np

from tests.contract.case import Case


def pair(unit, system):
    reference = np.random.default_rng(unit).integers(256, size=(26, 23, 3), dtype=np.uint8)
    noise = np.random.default_rng([unit, system]).normal(0, 5 + unit + 4 * system, reference.shape)
    return reference, (reference + noise).clip(0, 255).astype(np.uint8)


def stacked(units, names, system):
    pairs = np.array([pair(unit, system) for unit in units], np.uint8).reshape(-1, 2, 26, 23, 3)
    return {"truth": pairs[:, 0], "pred": pairs[:, 1]}


def floats(units, names, system):
    pairs = [[side[unit % 3 :].transpose(2, 0, 1) / 255 for side in pair(unit, system)] for unit in units]
    return {"truth": [truth for truth, _ in pairs], "pred": [pred for _, pred in pairs]}


def with_sample(value):
    data = floats(range(3), range(3), 0)
    data["pred"][2] = data["pred"][2].tolist()
    data["pred"][2][1][0][4] = value
    return data


SPECS = [
    "psnr",
    "psnr(channel=y,crop=2)",
    "rmse",
    "ssim",
    "ssim(preset=skimage)",
    "ssim(preset=matlab,channel=y_rounded)",
    "ms_ssim(weights=[0.4,0.6])",
]


CASES = [
    Case("image-modcrop", "image", ["psnr(modcrop=4,crop=4,channel=y)", "ssim(modcrop=4)"], 20, stacked),
    Case("image", "image", SPECS, 20, stacked, constant_memory=SPECS),
    Case(
        "image-floats",
        "image",
        ["psnr(data_range=1,crop=1)", "ssim(data_range=1,sigma=1)", "rmse"],
        20,
        floats,
        broken={
            "null": (with_sample(None), "at index 2 has a null"),
            "nan": (with_sample(float("nan")), "at index 2 has NaN in row 0, column 4"),
            "infinity": (with_sample(float("inf")), "at index 2 has an infinite value"),
        },
    ),
]
