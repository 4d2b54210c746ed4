import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import av
import numpy as np
import pytest

import napari_meanshift as ms
from made_files import cut, decoded, moving_frames, noise, video
from napari_meanshift.io.readers.video_index import VideoIndex

FRAMES = moving_frames()
OPEN_GOP = {"x264-params": "open-gop=1:bframes=3:b-adapt=0:scenecut=0"}
KINDS = [
    ("a.mp4", "libx264", {}),
    ("a.mp4", "libx264", OPEN_GOP),
    ("a.mkv", "libx264", OPEN_GOP),
    ("a.avi", "libx264", {}),
    ("a.avi", "libx264", OPEN_GOP),
    ("a.mts", "libx264", {}),
    ("a.avi", "mpeg4", {"bf": "2"}),
    ("a.avi", "mjpeg", {"pixels": "yuvj420p"}),
    ("a.mpg", "mpeg2video", {"bf": "2"}),
    ("a.wmv", "wmv2", {}),
    ("a.webm", "libvpx", {}),
    ("a.webm", "libvpx-vp9", {}),
    ("a.mkv", "ffv1", {"pixels": "bgr0"}),
]


@pytest.fixture
def decodes(monkeypatch):
    """The number of each frame that is decoded."""
    numbers, confirm = [], VideoIndex.confirm

    def counting(index, number, frame):
        numbers.append(number)
        return confirm(index, number, frame)

    monkeypatch.setattr(VideoIndex, "confirm", counting)
    return numbers


@pytest.mark.parametrize(("name", "codec", "options"), KINDS)
def test_any_frame_from_any_thread_is_the_one_in_order(tmp_path, name, codec, options):
    expected = decoded(path := video(tmp_path / name, FRAMES, codec, **options))
    image = ms.read(path)
    assert (image.axes, image.is_color, image.data.shape) == ("TYXC", True, FRAMES.shape)
    assert (image.spacing, image.units) == ({"T": pytest.approx(0.04)}, {"T": "s"})
    order = np.random.default_rng(0).integers(len(FRAMES), size=100)
    with ThreadPoolExecutor(3) as pool:
        np.testing.assert_array_equal(
            list(pool.map(image.data.__getitem__, order)), expected[order]
        )


def test_in_order_each_frame_is_decoded_once_even_beside_a_slider(tmp_path, decodes):
    data = ms.read(video(tmp_path / "a.mp4", FRAMES)).data
    for time in range(len(data)):
        data[time], data[0]
    assert [number for number in decodes if number] == list(range(1, len(FRAMES)))


def test_a_jump_starts_at_a_key_frame(tmp_path, decodes):
    ms.read(video(tmp_path / "a.mp4", FRAMES)).data[-2]
    assert len(decodes) <= 8


def test_memory_does_not_grow_with_the_frames_read(tmp_path):
    data = ms.read(video(tmp_path / "a.mp4", np.tile(FRAMES, (10, 1, 1, 1)))).data
    tracemalloc.start()
    shapes = {frame.shape for frame in data}
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert shapes == {FRAMES[0].shape}
    assert peak < data.nbytes / 20


@pytest.mark.parametrize("degrees", [0, 90, 180, -90])
@pytest.mark.parametrize("mirrored", [False, True])
def test_the_display_matrix_is_applied(tmp_path, degrees, mirrored):
    def prepare(stream):
        stream.set_display_rotation(degrees, hflip=mirrored)

    path = video(tmp_path / "a.mp4", FRAMES[:3], prepare=prepare)
    turned = np.rot90(decoded(path), degrees // 90, axes=(1, 2))
    np.testing.assert_array_equal(ms.read(path).data, turned[:, :, ::-1] if mirrored else turned)


@pytest.mark.parametrize("color_range", [1, 2], ids=["limited", "full"])
@pytest.mark.parametrize("colorspace", [1, 6], ids=["bt709", "bt601"])
def test_colours_come_back_whatever_the_range_and_matrix(tmp_path, color_range, colorspace):
    def prepare(stream):
        stream.codec_context.color_range = color_range
        stream.codec_context.colorspace = colorspace

    colors = np.array(
        [[0, 0, 0], [255, 255, 255], [20, 20, 20], [200, 40, 60], [30, 220, 90]], "u1"
    )
    frames = np.tile(colors[:, None, None], (1, 16, 16, 1))
    path = video(tmp_path / "a.mp4", frames, prepare=prepare, qp="0")
    np.testing.assert_allclose(ms.read(path).data[:, 8, 8].astype(int), colors, atol=3)


@pytest.mark.parametrize(("pixels", "dtype"), [("gray", np.uint8), ("gray16le", np.uint16)])
def test_grey_video_keeps_its_values(tmp_path, pixels, dtype):
    frames = noise((5, 16, 24), dtype)
    image = ms.read(video(tmp_path / "a.mkv", frames, "ffv1", pixels))
    assert (image.axes, image.is_color) == ("TYX", False)
    np.testing.assert_array_equal(image.data, frames, strict=True)


def test_frames_that_a_trim_hides_are_not_counted(tmp_path):
    whole = video(tmp_path / "whole.mp4", FRAMES)
    with av.open(str(whole)) as source, av.open(str(tmp_path / "a.mp4"), "w") as target:
        stream = target.add_stream_from_template(source.streams.video[0])
        for packet in source.demux():
            if packet.size:
                shift = int(3 / 25 / packet.time_base)
                packet.pts, packet.dts = packet.pts - shift, packet.dts - shift
                packet.stream = stream
                target.mux(packet)
    data = ms.read(tmp_path / "a.mp4").data
    np.testing.assert_array_equal(data[20], decoded(whole)[23])
    np.testing.assert_array_equal(data, decoded(whole)[3:])


@pytest.mark.parametrize("fraction", [0.01, 0.5, 0.7, 0.85])
@pytest.mark.parametrize(
    ("name", "muxer"),
    [("a.mp4", None), ("a.mp4", {"movflags": "faststart"}), ("a.mkv", None), ("a.avi", None)],
)
def test_a_truncated_video_is_refused(tmp_path, name, muxer, fraction):
    path = cut(video(tmp_path / name, noise((30, 48, 64, 3)), muxer=muxer), fraction)
    with pytest.raises(ms.ReadError, match=f"{name} is truncated"):
        ms.read(path)


@pytest.mark.parametrize("muxer", [None, {"mpegts_m2ts_mode": "1"}])
@pytest.mark.parametrize("codec", ["libx264", "mpeg2video"])
def test_a_transport_stream_that_ends_inside_a_packet_is_refused(tmp_path, codec, muxer):
    content = video(path := tmp_path / "a.mts", FRAMES, codec, muxer=muxer).read_bytes()
    assert len(ms.read(path).data) == len(FRAMES)
    for lost in (1, 1000, 3000):
        path.write_bytes(content[:-lost])
        with pytest.raises(ms.ReadError, match=r"a\.mts is truncated"):
            ms.read(path)


def test_damage_in_the_middle_is_named_when_it_is_reached(tmp_path):
    path = video(tmp_path / "a.mp4", noise((30, 48, 64, 3)))
    content = bytearray(path.read_bytes())
    content[len(content) // 2 : len(content) // 2 + 3000] = bytes(3000)
    path.write_bytes(content)
    image = ms.read(path)
    with pytest.raises(ms.ReadError, match=r"a\.mp4 is truncated or damaged.*frame 1\d"):
        list(image.data)
    assert image.data[0].shape == (48, 64, 3)


def test_a_playlist_in_disguise_is_not_followed(tmp_path):
    video(tmp_path / "other.mp4", FRAMES[:3])
    (tmp_path / "a.mp4").write_text("ffconcat version 1.0\nfile other.mp4\n")
    with pytest.raises(ms.ReadError, match="mislabelled"):
        ms.read(tmp_path / "a.mp4")


def test_a_title_that_is_not_utf8_is_no_obstacle(tmp_path):
    def prepare(stream):
        stream.container.metadata["title"] = "cafe table"

    path = video(tmp_path / "a.avi", FRAMES[:3], prepare=prepare)
    path.write_bytes(path.read_bytes().replace(b"cafe table", b"caf\xe9 table"))
    assert len(ms.read(path).data) == 3


def test_the_loss_of_only_the_last_frame_is_noticed(tmp_path):
    path = video(tmp_path / "a.mkv", noise((10, 48, 64, 3)), "ffv1", "bgr0")
    with pytest.raises(ms.ReadError, match="breaks off after 9 frames"):
        ms.read(cut(path, 0.97))
