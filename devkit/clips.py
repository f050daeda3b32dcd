"""Small video files for tests."""

import subprocess
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from PIL import Image, ImageColor, ImageDraw


def write_clip(
    path, *, colour=(200, 60, 40), seed=0, seconds=1.0, size=(64, 48), fps=10, **options
):
    """A patterned field of one colour (RGB or a name), crossed by a light and a dark disc.

    The seed sets the pattern and the paths. Other options are those of `write_frames`.
    """
    random = np.random.default_rng(seed)
    tint = ImageColor.getrgb(colour) if isinstance(colour, str) else colour
    cells = np.clip(np.array(tint) + random.integers(-30, 31, (6, 8, 1)), 0, 255)
    scene = Image.fromarray(cells.astype(np.uint8)).resize(size, Image.Resampling.BILINEAR)
    routes = random.uniform(0.1, 0.9, (2, 4, 2)) * size
    radius = min(size) / 7
    frames = []
    for moment in np.linspace(0, 3, max(1, round(seconds * fps))):
        picture = scene.copy()
        for route, fill in zip(routes, ("white", "black"), strict=True):
            centre = [np.interp(moment, range(4), route[:, axis]) for axis in (0, 1)]
            ImageDraw.Draw(picture).circle(centre, radius, fill=fill)
        frames.append(np.asarray(picture))
    return write_frames(path, frames, fps=fps, **options)


def write_blank_clip(path, *, colour=(0, 0, 0), seconds=1.0, size=(64, 48), **options):
    frame = np.asarray(Image.new("RGB", size, colour))
    return write_frames(path, [frame] * round(seconds * 10), **options)


def write_frames(
    path,
    frames,
    *,
    fps=10,
    times=None,
    codec="libx264",
    pix_fmt="yuv420p",
    rotation=0,
    mirrored=False,
    pixel_aspect=None,
    audio=None,
    codec_options=None,
    container_options=None,
):
    """Encode RGB arrays, at a steady rate or from `times`: each one's start, then the end.

    `rotation` is the flag, in degrees anticlockwise. `audio` is True, or a codec's name, for a
    tone whose pitch is 400 Hz in the first second, 800 Hz in the next, and so on.
    """
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    tick = Fraction(1, 600) if times else 1 / Fraction(fps)
    stamps = [round(time / tick) for time in times] if times else range(len(frames) + 1)
    lengths = dict(zip(stamps, np.diff(stamps).tolist(), strict=False))
    quiet = {"x265-params": "log-level=none"} if codec == "libx265" else {}
    with av.open(f"file:{path}", "w", options=container_options or {}) as output:
        stream = output.add_stream(codec, fps, {**quiet, **(codec_options or {})})
        stream.height, stream.width = frames[0].shape[:2]
        stream.pix_fmt = pix_fmt
        stream.codec_context.time_base = tick
        stream.codec_context.thread_count = 1
        if rotation or mirrored:
            stream.set_display_rotation(rotation, hflip=mirrored)
        if pixel_aspect:
            stream.codec_context.sample_aspect_ratio = pixel_aspect
        packets = _tone(output, audio, float(stamps[-1] * tick)) if audio else []
        for stamp, pixels in zip([*stamps[:-1], None], [*frames, None], strict=True):
            frame = None
            if pixels is not None:
                frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels), format="rgb24")
                frame.pts, frame.time_base = stamp, tick
            for packet in stream.encode(frame):
                packet.duration = lengths.get(packet.pts, 1)
                packets.append(packet)
        output.mux(sorted(packets, key=lambda packet: packet.dts * packet.time_base))
    return path


def _tone(output, codec, seconds):
    stream = output.add_stream("aac" if codec is True else codec, 48_000, layout="mono")
    clock = np.arange(round(seconds * 48_000)) / 48_000
    wave = 0.3 * np.sin(2 * np.pi * 400 * (1 + np.floor(clock)) * clock)
    frame = av.AudioFrame.from_ndarray(wave[None].astype(np.float32), "fltp", "mono")
    frame.sample_rate, frame.pts, frame.time_base = 48_000, 0, Fraction(1, 48_000)
    return [*stream.encode(frame), *stream.encode(None)]


def write_noisy_clip(path, *, seconds=1.0, size=(320, 240), fps=10, **options):
    """Coarse noise, which takes many bits however it is encoded."""
    random, cells = np.random.default_rng(0), (size[1] // 4, size[0] // 4, 3)
    frames = [
        random.integers(0, 256, cells, np.uint8).repeat(4, 0).repeat(4, 1)
        for _ in range(round(seconds * fps))
    ]
    quick = {"preset": "ultrafast", "crf": "18"}
    return write_frames(path, frames, fps=fps, **{"codec_options": quick} | options)


def write_hdr_clip(path, nits, curve, *, codec="libx265", depth=10, rotation=0):
    """Upright stripes of these BT.709 colours, each in cd/m², coded as ITU-R BT.2100 says."""
    to_bt2020 = [[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]]
    light, weights = np.array(nits) @ np.transpose(to_bt2020), np.array([0.2627, 0.6780, 0.0593])
    if curve == "pq":
        power = (light / 10_000) ** 0.1593017578125
        signal = ((0.8359375 + 18.8515625 * power) / (1 + 18.6875 * power)) ** 78.84375
    else:
        scene = light / 1000 * np.maximum(light @ weights / 1000, 1e-9)[:, None] ** (-0.2 / 1.2)
        high = 0.17883277 * np.log(np.maximum(12 * scene - 0.28466892, 1e-9)) + 0.55991073
        signal = np.where(scene <= 1 / 12, np.sqrt(3 * scene), high)
    luma = signal @ weights
    chroma = [(signal[:, 2] - luma) / 1.8814, (signal[:, 0] - luma) / 1.4746]
    levels = np.array([16 + 219 * luma, *(128 + 224 * one for one in chroma)]) * 2 ** (depth - 8)
    pix_fmt, kind = ("yuv420p10le", "<u2") if depth == 10 else ("yuv420p", "u1")
    frame = av.VideoFrame(64 * len(luma), 64, pix_fmt)
    for plane, values in zip(frame.planes, levels.round(), strict=True):
        rows = np.zeros((plane.height, plane.line_size // np.dtype(kind).itemsize), kind)
        rows[:, : plane.width] = values.repeat(plane.width // len(luma))
        plane.update(rows)
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    quiet = {"x265-params": "log-level=none"} if codec == "libx265" else {}
    with av.open(f"file:{path}", "w") as output:
        stream = output.add_stream(codec, 10, {"crf": "10", **quiet})
        stream.width, stream.height, stream.pix_fmt = frame.width, frame.height, pix_fmt
        tags = {"color_trc": 16 if curve == "pq" else 18, "color_primaries": 9, "colorspace": 9}
        for name, value in tags.items():
            setattr(stream.codec_context, name, value)
            setattr(frame, name, value)
        if rotation:
            stream.set_display_rotation(rotation)
        for frame.pts in range(5):
            output.mux(stream.encode(frame))
        output.mux(stream.encode(None))
    return Path(path)


# What `write_camera_clip` hides in a file, none of which a release may have.
CAMERA_SECRETS = (b"48.8577", b"Acme", b"SERIAL-77", b"2019-05-04", b"gps-in-sei", b"gps-in-xmp")


def write_camera_clip(path, **options):
    """An MP4 that browsers play, with all the traces that cameras leave. It needs `ffmpeg`."""
    path = Path(path)
    plain = write_clip(path.with_suffix(".plain.mp4"), audio="aac", **options)
    track = path.with_suffix(".srt")
    track.write_text("1\n00:00:00,000 --> 00:00:01,000\nGPS 48.8577 2.2950\n")
    tags = {
        "location": "+48.8577+002.2950/",
        "com.apple.quicktime.location.ISO6709": "+48.8577+002.2950+035.000/",
        "com.apple.quicktime.make": "Acme",
        "comment": "2019-05-04 SERIAL-77",
        "creation_time": "2019-05-04T10:00:00Z",
    }
    command = ["ffmpeg", "-v", "error", "-i", plain, "-i", track, "-map", "0", "-map", "1"]
    command += ["-c", "copy", "-c:s", "mov_text", "-timecode", "10:00:00:00"]
    command += ["-bsf:v", f"h264_metadata=sei_user_data={'ab' * 16}+gps-in-sei"]
    command += ["-metadata:s:v", "handler_name=Acme video", "-metadata:s:v", "encoder=Acme AVC"]
    command += [part for tag in tags.items() for part in ("-metadata", "=".join(tag))]
    subprocess.run([*command, "-movflags", "use_metadata_tags", path], check=True)
    box = b"uuid" + bytes(16) + b"<x:xmpmeta>gps-in-xmp</x:xmpmeta>"
    with path.open("ab") as file:
        file.write((len(box) + 4).to_bytes(4) + box)
    plain.unlink()
    track.unlink()
    return path
