"""`amble init`: a working pipeline, with generated data."""

import random
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

from typer import Argument

from amble.errors import InputError

PIPELINE = """\
# Members of four clubs, who mostly know their own club. A few have said which one they are in.
# Paths start at this file's folder.
input:
  edges: data/edges.csv
  seeds: data/seeds.csv
output: out/example
embedding: {method: deepwalk, dimensions: 32}
walks: {count: 10, length: 40}
adsorption: {top_k: 2}
"""
CLUBS = ("chess", "choir", "cycling", "rowing")
MEMBERS = 50


def init(folder: Annotated[Path, Argument(help="Where to write it.")] = Path()) -> None:
    """Write an example pipeline and its data."""
    files = {folder / name: text for name, text in example().items()}
    for path, text in files.items():
        if path.exists() and path.read_bytes() != text.encode():
            raise InputError(f"{path} exists already; choose another folder")
    for path, text in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    print(f"Wrote the example. Run it with: amble run {folder / 'example.yaml'}")


def example() -> dict[str, str]:
    """The example's files, by name."""
    draw = random.Random(0)
    clubs = {f"m{number:03}": CLUBS[number // MEMBERS] for number in range(len(CLUBS) * MEMBERS)}

    def near(club: str) -> str:
        return club if draw.random() < 0.85 else draw.choice(CLUBS)

    edges, ratings = {}, {}
    for member, club in clubs.items():
        for _ in range(5):
            other = f"m{CLUBS.index(near(club)) * MEMBERS + draw.randrange(MEMBERS):03}"
            if other != member:
                edges[min(member, other), max(member, other)] = draw.randint(1, 3)
        for _ in range(8):
            video = f"{near(club)}-video-{int(20 * draw.random() ** 2) + 1}"
            day = f"2025-{draw.randint(1, 12):02}-{draw.randint(1, 28):02}"
            ratings[member, video] = f"{draw.randint(2, 5)},{day}"
    return {
        "example.yaml": PIPELINE,
        "data/edges.csv": _csv("src,dst,weight", ((*pair, n) for pair, n in edges.items())),
        "data/seeds.csv": _csv("id,label", list(clubs.items())[::10]),
        "data/labels.csv": _csv("id,label", clubs.items()),
        "data/ratings.csv": _csv(
            "user,item,rating,timestamp", ((*p, r) for p, r in ratings.items())
        ),
    }


def _csv(header: str, rows: Iterable[tuple]) -> str:
    return "".join(f"{line}\n" for line in [header, *(",".join(map(str, row)) for row in rows)])
