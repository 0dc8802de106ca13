"""Remakes the pictures in this folder: `python docs/pictures/remake.py`. The report's needs chromium."""

import io
import subprocess
import tempfile
from pathlib import Path

from matplotlib.figure import FigureBase
from PIL import Image

import decidsl
from decidsl.present.plots.canvas import Picture
from decidsl.present.plots.gallery import pictures

HERE = Path(__file__).parent
SPECS = HERE.parents[1] / "specs"


def save(name: str, png: bytes) -> None:
    """With a palette, which makes the file a third of the size."""
    image = Image.open(io.BytesIO(png)).convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE)
    image.save(HERE / f"{name}.png", optimize=True)


def pictures_of(spec: str) -> list[Picture]:
    solution = decidsl.load(SPECS / f"{spec}.dec").solve()
    return pictures(solution._task, solution._answer, solution._explanation)


def side_by_side(spec: str, places: list[int], size: tuple[float, float]) -> bytes:
    every = pictures_of(spec)
    chosen = [every[place] for place in places]

    def draw(figure: FigureBase) -> None:
        parts = figure.subfigures(1, 2, wspace=0.04, width_ratios=[picture.size[0] for picture in chosen])
        for part, picture in zip(parts, chosen, strict=True):
            part.suptitle(picture.title, weight="bold")
            picture.draw(part)

    return Picture("", "", size, draw).encoded("png")


save("partition", side_by_side("np_height_weight", [0, 2], (10, 3.9)))
save("cones", side_by_side("wald_three_states", [0, 1], (10.5, 4.6)))
save("cases", pictures_of("linnik_fixed_state")[-1].encoded("png"))

with tempfile.TemporaryDirectory() as folder:
    png, page = Path(folder, "a.png"), Path(folder, "report.html")
    decidsl.load(SPECS / "sampling_plan.dec").sweep({"n": "70..110"}).save_plot(png)
    save("sweep", png.read_bytes())
    decidsl.load(SPECS / "drug_trial.dec").solve().save_report(page)
    browser = ["chromium", "--headless", "--no-sandbox", "--hide-scrollbars", "--window-size=860,1180"]
    subprocess.run([*browser, f"--screenshot={png}", page.as_uri()], check=True, capture_output=True)
    save("report", png.read_bytes())
