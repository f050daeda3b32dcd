"""Turning an HDR picture (HLG or PQ, ITU-R BT.2100) into one for an ordinary screen."""

from functools import cache

import numpy as np
from av.video.frame import VideoFrame
from av.video.reformatter import ColorPrimaries, ColorTrc

# In cd/m². ITU-R BT.2408 puts a white surface at the first, and HLG is made for the second.
_WHITE, _PEAK = 203, 1000
# Light up to this share of white stays as it is. The rest, up to the peak, is compressed.
_KNEE = 0.5
_SCREEN_GAMMA = 2.2
_LEVELS = 2**16
# Few enough for the arrays of one step to stay in the processor's cache.
_PIXELS_PER_STEP = 2**15
_BT2020_LUMINANCE = np.array([0.2627, 0.6780, 0.0593], np.float32)
# From linear light in each set of primaries to BT.709's. SMPTE 432 is Display P3.
_TO_BT709: dict[int, list[list[float]]] = {
    ColorPrimaries.BT709: np.eye(3).tolist(),
    ColorPrimaries.SMPTE432: [
        [1.2249, -0.2249, 0],
        [-0.0421, 1.0421, 0],
        [-0.0196, -0.0786, 1.0982],
    ],
    ColorPrimaries.BT2020: [
        [1.6605, -0.5876, -0.0728],
        [-0.1246, 1.1329, -0.0083],
        [-0.0182, -0.1006, 1.1187],
    ],
}


def is_hdr(frame: VideoFrame) -> bool:
    return frame.color_trc in (ColorTrc.SMPTE2084, ColorTrc.ARIB_STD_B67)


def tone_map(signal: np.ndarray, frame: VideoFrame) -> np.ndarray:
    """uint8 BT.709 RGB from uint16 (H, W, 3) RGB that is coded as this HDR frame is."""
    pixels = signal.reshape(-1, 3)
    shown = np.empty(pixels.shape, np.uint8)
    for first in range(0, len(pixels), _PIXELS_PER_STEP):
        some = slice(first, first + _PIXELS_PER_STEP)
        for colour, plane in enumerate(_mapped(np.ascontiguousarray(pixels[some].T), frame)):
            shown[some, colour] = plane
    return shown.reshape(signal.shape)


def _mapped(planes: np.ndarray, frame: VideoFrame) -> np.ndarray:
    is_hlg = frame.color_trc == ColorTrc.ARIB_STD_B67
    light = (_hlg_scene_light() if is_hlg else _pq_light()).take(planes)  # (3, pixels)
    if is_hlg:
        # The display's gamma of 1.2 acts on luminance, and not on each colour.
        light *= _mixed(_BT2020_LUMINANCE, light) ** np.float32(0.2) * np.float32(_PEAK / _WHITE)
    matrix = _TO_BT709.get(frame.color_primaries, _TO_BT709[ColorPrimaries.BT2020])
    light = np.stack([_mixed(row, light) for row in np.array(matrix, np.float32)])

    # One gain for a pixel's three colours keeps its hue and its saturation.
    brightest = np.maximum(light.max(axis=0), np.float32(_KNEE))
    excess, most = (brightest - _KNEE) / (1 - _KNEE), (_PEAK / _WHITE - _KNEE) / (1 - _KNEE)
    compressed = np.minimum(excess * (1 + excess / most**2) / (1 + excess), 1)
    light *= (_KNEE + (1 - _KNEE) * compressed) / brightest * (_LEVELS - 1)
    levels = light.clip(0, _LEVELS - 1, out=light).astype(np.uint16)
    return _screen_signal().take(levels)


def _mixed(weights: np.ndarray, planes: np.ndarray) -> np.ndarray:
    # A matrix product would start a thread on every core.
    return weights[0] * planes[0] + weights[1] * planes[1] + weights[2] * planes[2]


@cache
def _hlg_scene_light() -> np.ndarray:
    """For each level of the signal, from 0 to 1."""
    signal = np.linspace(0, 1, _LEVELS)
    a, b, c = 0.17883277, 0.28466892, 0.55991073
    light = np.where(signal <= 0.5, signal**2 / 3, (np.exp((signal - c) / a) + b) / 12)
    return light.astype(np.float32)


@cache
def _pq_light() -> np.ndarray:
    """For each level of the signal, as a multiple of white."""
    m1, m2, c1, c2, c3 = 2610 / 16384, 2523 / 32, 107 / 128, 2413 / 128, 2392 / 128
    root = np.linspace(0, 1, _LEVELS) ** (1 / m2)
    nits = 10_000 * (np.maximum(root - c1, 0) / (c2 - c3 * root)) ** (1 / m1)
    return (nits / _WHITE).astype(np.float32)


@cache
def _screen_signal() -> np.ndarray:
    return np.round(255 * np.linspace(0, 1, _LEVELS) ** (1 / _SCREEN_GAMMA)).astype(np.uint8)
