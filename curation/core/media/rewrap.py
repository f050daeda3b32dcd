"""Moving a light H.264 stream into an MP4 as it is, which loses nothing and takes no encoding."""

from collections.abc import Iterator, Sequence

import numpy as np
from av.container import OutputContainer
from av.packet import Packet

from curation.core.media.container import open_video, read_packets
from curation.core.media.decoder import Decoder, Sampler
from curation.core.media.limits import picture_suits_pages
from groupcap_common.progress import Progress

# Others, such as a broadcast's, may begin or change anywhere.
_CONTAINERS = ("mov", "matroska", "avi", "flv")
# The packets are held in memory: at most 50 MB, at the bit rate that pages allow.
_MAX_SECONDS = 600


def can_rewrap(decoder: Decoder) -> bool:
    """Whether the file looks fit for it. Only `decodes_in_full` tells for sure."""
    timeline = decoder.timeline
    return (
        decoder.container.format.name.startswith(_CONTAINERS)
        and not timeline.cut_short
        and timeline.end <= _MAX_SECONDS
        and timeline.key_times[:1] == (timeline.frame_times[0],)
        and timeline.frame_times[0] < timeline.step / 2
        and picture_suits_pages(decoder)
        and bool(decoder.stream.codec_context.extradata)
        and _has_times_of_showing(decoder)
    )


def _has_times_of_showing(decoder: Decoder) -> bool:
    """An AVI stores none, so there the frames must show in the order in which they are stored."""
    return decoder.container.format.name != "avi" or not decoder.stream.codec_context.has_b_frames


def decodes_in_full(decoder: Decoder, samplers: Sequence[Sampler], progress: Progress) -> bool:
    """Whether each packet gives one sound frame of one size. The samplers share the pass."""
    times = decoder.timeline.frame_times.tolist()
    stamps, kinds = set(), set()
    for index, frame in enumerate(decoder.frames_at(times, samplers)):
        if index % 100 == 0:
            progress("Making a playable copy", index, len(times))
        stamps.add(frame.pts)
        kinds.add((frame.width, frame.height, frame.format.name, frame.interlaced_frame))
    container, stream = open_video(decoder.path)
    with container:
        stored = sum(1 for _ in read_packets(container, stream))
    return (
        not decoder.met_damage
        and len(kinds) == 1
        and None not in stamps
        and stored == len(stamps) == len(times)
        and _has_times_of_showing(decoder)
    )


def same_packets(decoder: Decoder, output: OutputContainer) -> Iterator[Packet]:
    """The picture's packets for a new stream of the output, with the times that an MP4 needs."""
    container, source = open_video(decoder.path)
    with container:
        stream = output.add_stream_from_template(source)
        packets = list(read_packets(container, source))
        shown = np.array([packet.pts for packet in packets])
        shown -= shown.min()
        in_order = np.sort(shown)
        end = (decoder.timeline.end - decoder.timeline.frame_times[0]) / float(
            source.time_base or 1
        )
        lengths = np.diff(in_order, append=round(end))
        # Matroska stores no times of decoding. Each frame must be decoded before it shows.
        decoded = in_order - (in_order - shown).max()
        for packet, pts, dts in zip(packets, shown.tolist(), decoded.tolist(), strict=True):
            packet.pts, packet.dts, packet.stream = pts, dts, stream
            packet.duration = int(lengths[np.searchsorted(in_order, pts)])
            yield packet
