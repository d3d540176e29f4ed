"""Drawing the made-up peg transfer as a video."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import av
import numpy as np
from PIL import Image, ImageDraw

from heads.demonstration.motion import FPS, POSTS, TRAYS, Point, Scene

WIDTH, HEIGHT = 320, 240
PORTS = {"L": -0.15 + 0.05j, "R": 1.15 + 0.05j}  # where the instruments enter the box


@dataclass(frozen=True)
class Camera:
    light: tuple[float, float, float]  # gains of red, green and blue
    shift: Point


def write_video(path: Path, scenes: Iterable[Scene], camera: Camera) -> None:
    with av.open(str(path.absolute()), "w") as container:
        stream = container.add_stream("mpeg4", rate=FPS, bit_rate=400_000)
        stream.width, stream.height = WIDTH, HEIGHT
        for scene in scenes:
            picture = np.asarray(_draw(scene, camera))
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, format="rgb24")))
        container.mux(stream.encode())


def _draw(scene: Scene, camera: Camera) -> Image.Image:
    def lit(*colour: int) -> tuple[int, ...]:
        return tuple(
            min(round(c * gain), 255) for c, gain in zip(colour, camera.light, strict=True)
        )

    def pixel(point: Point) -> tuple[float, float]:
        return (point + camera.shift).real * WIDTH, (point + camera.shift).imag * HEIGHT

    def box(centre: Point, half: Point) -> tuple[float, ...]:
        return *pixel(centre - half), *pixel(centre + half)

    image = Image.new("RGB", (WIDTH, HEIGHT), lit(38, 66, 74))
    draw = ImageDraw.Draw(image)
    draw.rounded_rectangle(box(0.5 + 0.63j, 0.13 + 0.15j), 8, lit(150, 130, 100))
    for tray in TRAYS.values():
        draw.ellipse(box(tray, 0.13 + 0.1j), lit(60, 96, 104))
    for post in POSTS:
        draw.circle(pixel(post), 5, lit(70, 56, 40))
    for peg in scene.pegs:
        draw.circle(pixel(peg), 13, outline=lit(235, 90, 50), width=8)
    for hand, tip in scene.tips.items():
        along = (tip - PORTS[hand]) / abs(tip - PORTS[hand])
        hinge, gape = tip - 0.09 * along, 0.012 if scene.holder == hand else 0.05
        draw.line([pixel(PORTS[hand]), pixel(hinge)], lit(185, 190, 200), 16)
        for side in (1j, -1j):
            draw.line([pixel(hinge), pixel(tip + side * gape * along)], lit(230, 232, 238), 6)
    draw.text((6, HEIGHT - 16), "SYNTHETIC", (255, 255, 255))
    return image
