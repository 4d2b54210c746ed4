"""How many frames a video has and where decoding can start, found without decoding it."""

from bisect import insort
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import av

from napari_meanshift.io.errors import ReadError, damaged
from napari_meanshift.io.limits import check_piece

# FFmpeg goes by content, and would follow a playlist in disguise to other files and hosts.
_OPTIONS = {"format_whitelist": "mov,matroska,avi,mpeg,mpegts,mpegvideo,asf"}
# Old cameras write titles that are not UTF-8. PyAV 19 accepts them, and has no such option.
_LENIENCE: dict[str, Any] = {"metadata_errors": "replace"} if av.__version__[:3] == "18." else {}
# In other containers, such as AVI, time stamps are FFmpeg's guess.
_STAMPED_CONTAINERS = ("mov", "matroska")
# Others, such as VP8, have packets that show nothing.
_FRAME_FOR_PACKET = ("h264", "hevc", "vp9", "av1", "ffv1", "mpeg4", "png")
_MPEG4_PLACEHOLDER_BYTES = 8
_TRANSPORT_PACKETS = (188, 192, 204)  # bytes: plain, with a time code before, with parity after
_TRANSPORT_SYNC = b"\x47"
_PROGRESSIVE = (0, 1)  # FFmpeg's field orders "unknown" and "progressive"


@dataclass
class VideoIndex:
    """The frames of a video, numbered as they are shown.

    Attributes
    ----------
    count
        How many there are.
    interval
        Seconds from one to the next, on average.
    stamps
        The time stamp of each, if the container can be trusted with them.
    key_frames
        The time stamps of those that decode on their own. Without `stamps`, they are learnt as
        decoding passes them.
    starts
        The sorted numbers of the key frames, with 0.

    """

    count: int
    interval: float
    stamps: list[int] | None = None
    key_frames: dict[int, int] = field(default_factory=dict)
    starts: list[int] = field(default_factory=lambda: [0])

    def confirm(self, number: int, frame: Any) -> bool:
        """Check that a decoded frame is the one expected, and remember it if it is a key frame."""
        if self.stamps is not None:
            return bool(frame.pts == self.stamps[number])
        if frame.key_frame and frame.pts is not None and number > self.starts[-1]:
            latest = self.key_frames.get(self.starts[-1])
            if latest is None or frame.pts > latest:
                self.add_key_frame(number, frame.pts)
        return True

    def add_key_frame(self, number: int, stamp: int) -> None:
        """Note a frame at which decoding can start."""
        self.key_frames[number] = stamp
        insort(self.starts, number)


class _Packet(NamedTuple):
    stamp: Any
    length: int
    is_key: bool
    is_hidden: bool
    size: int


def open_video(path: Path) -> tuple[Any, Any]:
    """Open a container, and return it with its main video stream."""
    try:
        container = av.open(str(path), container_options=_OPTIONS, **_LENIENCE)
    except (av.InvalidDataError, av.EOFError, av.ArgumentError) as error:
        cause = "is truncated or mislabelled: no video can be found in it."
        raise ReadError(path, cause) from error
    stream: Any = container.streams.best("video")
    if stream is None or stream.codec_context is None:
        container.close()
        raise ReadError(path, "is truncated, or holds no video that can be decoded.")
    # By default a decoder paints over damage. H.264's marks such frames, and when it is strict it
    # fails on the sound ones that follow a jump.
    if stream.codec_context.name != "h264":
        stream.codec_context.options = {"err_detect": "crccheck+explode"}
    return container, stream


def scan(path: Path) -> VideoIndex:
    """Index a video by its packets, since the count in its header is often absent or wrong."""
    container, stream = open_video(path)
    with container:
        context = stream.codec_context
        check_piece(path, (context.height, context.width, 3), itemsize=1)
        packets = _shown(_packets(path, container, stream))
        if not packets:
            raise damaged(path, "it has no complete frame")
        stamps = sorted({packet.stamp for packet in packets} - {None})
        index = VideoIndex(len(packets), _interval(stream, stamps, len(packets)))
        is_countable = _has_frame_for_packet(stream, packets)
        is_stamped = container.format.name.startswith(_STAMPED_CONTAINERS)
    if not is_countable:
        _count_by_decoding(path, index)
    elif is_stamped and len(stamps) == len(packets):
        index.stamps = stamps
        keys = {packet.stamp for packet in packets if packet.is_key}
        for number, stamp in enumerate(stamps):
            if number and stamp in keys:
                index.add_key_frame(number, stamp)
    elif all(packet.is_key for packet in packets) and len(stamps) == len(packets):
        for number, stamp in enumerate(stamps[1:], start=1):
            index.add_key_frame(number, stamp)
    return index


def _packets(path: Path, container: Any, stream: Any) -> list[_Packet]:
    """List the video's packets, and refuse a file that ends before its header says."""
    packets: list[_Packet] = []
    ends: dict[int, int] = {}
    for packet in container.demux():
        if not packet.size:
            continue
        stamp, owner, length = packet.pts, packet.stream_index, packet.duration or 0
        if stamp is not None:
            ends[owner] = max(ends.get(owner, 0), stamp + length)
        if owner == stream.index:
            if packet.is_corrupt:
                raise damaged(path, f"frame {len(packets)} is incomplete")
            packets.append(
                _Packet(stamp, length, packet.is_keyframe, packet.is_discard, packet.size)
            )
    end = max(
        (ticks * container.streams[owner].time_base for owner, ticks in ends.items()), default=0
    )
    if packets and _ends_early(path, container, stream, packets, float(end)):
        raise damaged(path, f"it breaks off after {len(packets):,} frames")
    return packets


def _ends_early(
    path: Path, container: Any, stream: Any, packets: list[_Packet], end: float
) -> bool:
    kind = container.format.name
    if kind.startswith("mov"):
        entries = stream.index_entries
        return bool(len(entries) and entries[-1].pos + entries[-1].size > path.stat().st_size)
    if kind == "mpegts":
        return _ends_inside_a_transport_packet(path)
    if kind == "avi":
        promised = float(stream.frames * stream.time_base)
    elif kind.startswith("matroska"):
        promised = (container.duration or 0) / av.time_base
    else:
        return False
    stamps = sorted(packet.stamp for packet in packets if packet.stamp is not None)
    longest = max((after - before for before, after in pairwise(stamps)), default=0)
    # The last frame's own length may be unstated, as it always is in AVI, and sound is padded.
    frames = 0.5 if packets[-1].length and kind != "avi" else 1.5
    slack = frames * float(longest * stream.time_base) + (
        0.1 if len(container.streams) > 1 else 0.002
    )
    return end + slack < promised


def _ends_inside_a_transport_packet(path: Path) -> bool:
    """Such a stream states no length, but is made of packets of one size."""
    size = path.stat().st_size
    with path.open("rb") as file:
        file.seek(max(size - _TRANSPORT_PACKETS[0], 0))
        return file.read(1) != _TRANSPORT_SYNC and all(size % one for one in _TRANSPORT_PACKETS)


def _shown(packets: list[_Packet]) -> list[_Packet]:
    """Drop what a cut left behind: hidden frames, and those that need an earlier one."""
    start = next((place for place, packet in enumerate(packets) if packet.is_key), 0)
    return [
        packet
        for packet in packets[start:]
        if not packet.is_hidden
        and (None in (packet.stamp, packets[start].stamp) or packet.stamp >= packets[start].stamp)
    ]


def _interval(stream: Any, stamps: list[int], count: int) -> float:
    nominal = float(1 / stream.guessed_rate) if stream.guessed_rate else 0.0
    if len(stamps) != count or count < 2:
        return nominal
    mean = float((stamps[-1] - stamps[0]) * stream.time_base) / (count - 1)
    # Time stamps are rounded, often to a millisecond.
    return nominal if abs(mean - nominal) < 0.01 * mean else mean


def _has_frame_for_packet(stream: Any, packets: list[_Packet]) -> bool:
    codec = stream.codec_context.codec
    if codec.intra_only:
        return True
    if codec.name == "mpeg4" and min(p.size for p in packets) <= _MPEG4_PLACEHOLDER_BYTES:
        return False
    is_progressive = stream.codec_context.field_order in _PROGRESSIVE
    return is_progressive and codec.canonical_name in _FRAME_FOR_PACKET


def _count_by_decoding(path: Path, index: VideoIndex) -> None:
    container, stream = open_video(path)
    with container:
        index.count = 0
        for frame in container.decode(stream):
            index.confirm(index.count, frame)
            index.count += 1
