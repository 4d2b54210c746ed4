"""Small files of every kind, with known pixels."""

from fractions import Fraction

import av
import numpy as np
import tifffile
import zarr


def noise(shape, dtype=np.uint8, seed=0):
    return np.random.default_rng(seed).integers(0, 120, shape).astype(dtype)


def cut(path, fraction):
    content = path.read_bytes()
    path.write_bytes(content[: int(len(content) * fraction)])
    return path


def hyperstack(path, shape=(2, 3, 2, 20, 24)):
    data = noise(shape, np.uint16)
    about = {"axes": "TZCYX", "unit": "micron", "spacing": 2.0, "finterval": 30.0}
    tifffile.imwrite(path, data, imagej=True, resolution=(2, 2), metadata=about)
    return data


def ome_tiff(path, **options):
    data = noise((3, 2, 20, 24), np.uint16)
    about = {
        "axes": "TCYX",
        "PhysicalSizeX": 250,
        "PhysicalSizeXUnit": "nm",
        "PhysicalSizeY": 0.25,
        "TimeIncrement": 5,
        "TimeIncrementUnit": "min",
        "Channel": {"Name": ["DNA", "actin"]},
    }
    tifffile.imwrite(path, data, ome=True, metadata=about, **options)
    return data


def ome_zarr(path, version="0.5"):
    """Write a TCYX pyramid of two levels, and TYX labels."""

    def describe(group, about):
        group.attrs.update({"ome": {"version": version, **about}} if version == "0.5" else about)

    def pyramid(group, data, names, **extra):
        kinds = {"t": ("time", "minute"), "c": ("channel", None)}
        axes = [(name, *kinds.get(name, ("space", "micrometer"))) for name in names]
        datasets = []
        for step in (1, 2):
            level = data[..., ::step, ::step]
            group.create_array(f"s{step}", data=level, chunks=(2, *level.shape[1:]))
            moves = [
                {"type": "scale", "scale": [5, 1][: len(names) - 2] + [0.5 * step] * 2},
                {"type": "translation", "translation": [0] * (len(names) - 1) + [7]},
            ]
            datasets.append({"path": f"s{step}", "coordinateTransformations": moves})
        axes = [{"name": name, "type": kind, "unit": unit} for name, kind, unit in axes]
        describe(group, {"multiscales": [{"axes": axes, "datasets": datasets}], **extra})

    data, labels = noise((3, 2, 20, 24), np.uint16), noise((3, 20, 24), np.uint32, seed=1)
    root = zarr.open_group(path, mode="w", zarr_format=3 if version == "0.5" else 2)
    pyramid(root, data, "tcyx", omero={"channels": [{"label": "DNA"}, {"label": "actin"}]})
    describe(folder := root.create_group("labels"), {"labels": ["nuclei"]})
    pyramid(folder.create_group("nuclei"), labels, "tyx", **{"image-label": {}})
    return data, labels


def moving_frames(count=40):
    """Smooth colour frames that all differ."""
    rows, columns = np.mgrid[:48, :64]
    planes = (
        [128 + 100 * np.sin((columns + 3 * t) / 9), 4 * rows + t, np.full_like(rows, 30 + 4 * t)]
        for t in range(count)
    )
    return np.array([np.dstack(frame) for frame in planes]).astype(np.uint8)


def video(path, frames, codec="libx264", pixels="yuv420p", prepare=None, muxer=None, **options):
    with av.open(str(path), "w", options=muxer) as container:
        stream = container.add_stream(codec, rate=25, options={"g": "8", **options})
        context = stream.codec_context
        context.height, context.width = frames.shape[1:3]
        context.pix_fmt = pixels
        if prepare:
            prepare(stream)
        for number, values in enumerate(frames):
            source = "rgb24" if values.ndim == 3 else pixels
            frame = av.VideoFrame.from_ndarray(values, format=source).reformat(
                format=pixels,
                dst_colorspace="ITU709" if context.colorspace == 1 else None,
                dst_color_range=context.color_range or None,
            )
            frame.pts, frame.time_base = number, Fraction(1, 25)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def decoded(path):
    with av.open(str(path)) as container:
        return np.array([frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)])


def random_key(rng, shape):
    def part(size):
        bounds = [rng.choice([None, *range(-size - 1, size + 2)]) for _ in range(2)]
        return [int(rng.integers(-size, size)), slice(*bounds, rng.choice([1, 2, -1, -3]))][
            rng.integers(2)
        ]

    return tuple(part(size) for size in shape[: rng.integers(len(shape) + 1)])


def assert_boxes_match(array, expected):
    rng = np.random.default_rng(0)
    for key in (random_key(rng, expected.shape) for _ in range(150)):
        np.testing.assert_array_equal(array[key], expected[key], strict=True)
