"""Turn a stamp's real pixels into pictures for the screen."""

import io
from dataclasses import dataclass
from typing import Any

import matplotlib
import numpy as np
from astropy import visualization
from astropy.stats import mad_std
from numpy.typing import NDArray
from PIL import Image

from skyglean.sky.stamps import RGB, Stamp, blend_to_rgb

STRETCHES = ("auto", "linear", "sqrt", "asinh", "log")
COLOUR_MAPS = {
    "natural": "gray",
    "inverted": "gray_r",
    "viridis": "viridis",
    "inferno": "inferno",
    "cividis": "cividis",
}
BLEND = "all bands"
BLINK = "epochs"
BLANK_RGB = (24, 34, 58)  # Blank pixels must not pass for dark sky.
BLINK_MS = 300
MAX_SIDE = 1024


@dataclass(frozen=True)
class Look:
    """How the vetter wants stamps shown."""

    stretch: str = "auto"
    contrast: int = 0  # Each two steps halve the brightness at which the picture saturates.
    band: str = ""  # One channel alone, or all that the stamp has.
    colour_map: str = "natural"


def panels(stamp: Stamp, look: Look) -> list[str]:
    """The pictures to show side by side: channel names, `BLEND` or `BLINK`."""
    if look.band in stamp.channels:
        return [look.band]
    if stamp.is_bands:
        return [BLEND]
    return [stamp.channels[i] for i in stamp.stills] + ([BLINK] if stamp.epochs else [])


def main_panel(stamp: Stamp, look: Look) -> str:
    """The picture to show where there is room for only one."""
    names = panels(stamp, look)
    return "difference" if "difference" in names else names[0]


def render(stamp: Stamp, panel: str, look: Look) -> list[Image.Image]:
    """The frames of one panel: several for `BLINK`, else one."""
    if panel == BLINK:
        chosen = stamp.epochs
    elif panel == BLEND:
        chosen = list(range(len(stamp.channels)))
    else:
        chosen = [stamp.channels.index(panel)]

    step = -(-max(stamp.pixels.shape[1:]) // MAX_SIDE)
    pixels = stamp.pixels[chosen, ::-step, ::step].astype(np.float64)
    blank = ~np.isfinite(pixels)
    levels, noise = (pixels / 255, 0.0) if stamp.is_picture else _levels(pixels, blank)
    levels *= 2 ** (look.contrast / 2)
    stretch = _stretch(look.stretch, noise)

    if panel != BLEND:
        frames = [_colour(stretch(plane), look) for plane in levels]
        return [_picture(frame, holes) for frame, holes in zip(frames, blank, strict=True)]
    if len(chosen) == 1 or look.colour_map != "natural":
        return [_picture(_colour(stretch(levels.mean(axis=0)), look), blank.all(axis=0))]
    rgb = levels if stamp.channels == RGB else blend_to_rgb(levels)
    return [_picture(_keep_hue(rgb, stretch), blank.all(axis=0))]


def to_png(frames: list[Image.Image]) -> bytes:
    """Encode a panel, as an animation if it has several frames."""
    stream = io.BytesIO()
    frames[0].save(stream, "PNG", append_images=frames[1:], duration=BLINK_MS, compress_level=1)
    return stream.getvalue()


def _levels(pixels: NDArray[Any], blank: NDArray[np.bool_]) -> tuple[NDArray[Any], float]:
    """Scale planes together, from just below their sky at 0 to the peak at 1; also the noise."""
    signal = np.zeros_like(pixels)
    for plane, values, holes in zip(signal, pixels, blank, strict=True):
        if not holes.all():
            plane[~holes] = values[~holes] - np.median(values[~holes])
    if not signal.any():
        return signal, 0.0
    peak = np.abs(signal).max()
    noise = max(mad_std(signal[~blank]), peak / 1e4)
    floor = -(1 if len(pixels) > 1 else 2) * noise
    # One hot pixel should not darken everything else.
    top = max(np.percentile(signal[~blank], 99.95), 6 * noise)
    return (signal - floor) / (top - floor), noise / (top - floor)


def _stretch(name: str, noise: float) -> visualization.BaseStretch:
    if name == "auto":
        name = "asinh" if noise else "linear"
    stretches = {
        "linear": visualization.LinearStretch(),
        "sqrt": visualization.SqrtStretch(),
        "asinh": visualization.AsinhStretch(min(6 * noise, 1) or 0.1),
        "log": visualization.LogStretch(),
    }
    return stretches[name]


def _keep_hue(rgb: NDArray[Any], stretch: visualization.BaseStretch) -> NDArray[Any]:
    """Stretch the brightness and leave the ratios between bands, so cores keep some colour."""
    brightness = rgb.mean(axis=0).clip(min=1e-9)
    scaled = (rgb * stretch(brightness) / brightness).clip(min=0)
    return np.moveaxis((scaled / scaled.max(axis=0).clip(min=1) ** 0.3).clip(max=1), 0, -1)


def _colour(plane: NDArray[Any], look: Look) -> NDArray[Any]:
    return matplotlib.colormaps[COLOUR_MAPS[look.colour_map]](plane)[..., :3]


def _picture(rgb: NDArray[Any], blank: NDArray[np.bool_] | np.bool_) -> Image.Image:
    eight_bit = (rgb * 255).round().astype(np.uint8)
    eight_bit[blank] = BLANK_RGB
    return Image.fromarray(eight_bit)
