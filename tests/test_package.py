import tomllib
from pathlib import Path

import swaynet

ROOT = Path(__file__).parents[1]


def test_the_wheel_lists_every_package():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    found = [path.parent.relative_to(ROOT / "src") for path in ROOT.glob("src/**/__init__.py")]
    assert set(listed) == {".".join(path.parts) for path in found} | {"swaynet.conf"}


def test_every_public_name_is_there():
    assert [getattr(swaynet, name).__name__ for name in swaynet.__all__] == swaynet.__all__
